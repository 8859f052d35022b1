"""A sweep's means with 95% intervals, and the differences between runs that met the same starts and faults."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sim import intervals
from sim.errors import InputError, suggestion
from sim.intervals import Estimate
from sim.runs.reader import RunFolder

NO_OUTAGE = "(none)"  # the label of the first value under `each-link` and `each-node`
REPLICATES = ("seed", "episode")
MOST_PANELS = 12


@dataclass(frozen=True)
class SweepDesign:
    """Says how a sweep is read. One axis runs `across` its plots, and the others make `panels` and `series` in those.

    The seeds are pooled. A combination is paired with the one that has the labels in `against`, and its own otherwise.
    """

    axes: dict[str, list[str]]
    across: str
    panels: list[str]
    series: list[str]
    against: dict[str, str]

    @classmethod
    def of(cls, axes: dict[str, list[str]], asked: Mapping[str, Any]) -> "SweepDesign":
        """Takes any `across`, `panels` and `against` that were `asked` for. Raises InputError if they are no axes.

        By default the longest axis of numbers runs across, or else the longest that is not the controller. Of the rest,
        the controller or else the first makes the series. Differences are from the first labels of all those.
        """
        axes = {key: labels for key, labels in axes.items() if key != "seed"} or axes
        _require_axes(axes, asked)
        free = [key for key in axes if key not in (asked.get("panels") or ())] or list(axes)
        numeric = [key for key in free if _are_numbers(axes[key])]
        across = asked.get("across") or max(numeric or free, key=lambda key: (key != "controller", len(axes[key])))
        others = [key for key in axes if key != across and len(axes[key]) > 1]
        panels = asked.get("panels")
        if panels is None:
            panels = sorted(others, key=lambda key: key != "controller")[1:]
            panels = panels if np.prod([len(axes[key]) for key in panels]) <= MOST_PANELS else []
        against = asked.get("against") or {key: axes[key][0] for key in others or [across]}
        panels = [key for key in panels if key != across]
        return cls(axes, across, panels, [key for key in others if key not in panels], dict(against))

    @property
    def numeric(self) -> bool:
        return _are_numbers(self.axes[self.across])

    @property
    def is_of_outages(self) -> bool:
        return self.axes[self.across][0] == NO_OUTAGE

    @property
    def rivals(self) -> list[str]:
        """The keys among whose values a best one is marked."""
        return self.series or ([] if self.numeric or self.is_of_outages else [self.across])


def design_of(result: RunFolder, against: Mapping[str, Any] | None = None) -> SweepDesign:
    asked = result.summary.get("layout", {})
    if against is not None:
        asked = asked | {"against": {key: str(label) for key, label in against.items()}}
    return SweepDesign.of(result.summary["axes"], asked)


def metrics_of(result: RunFolder) -> list[str]:
    """Lists a sweep's metrics, with the headline metric first."""
    names = [name for name in result.results.columns if name not in (*result.summary["axes"], "episode", "run")]
    return sorted(names, key=lambda name: (name != "cost", name != "deviation"))


def is_share(result: RunFolder, metric: str, values: pd.Series) -> bool:
    """Says whether a metric is a share. One that its world does not describe is, if its values are all 0 or 1."""
    described = result.describe(metric)
    return described.is_share if described else bool(values.dropna().isin((0, 1)).all())


def mean_of(result: RunFolder, metric: str, values: pd.Series) -> Estimate:
    """Gives the mean of a metric's values, with the kind of interval that suits the metric."""
    return (intervals.of_share if is_share(result, metric, values) else intervals.of_metric)(values)


def paired_table(result: RunFolder, design: SweepDesign) -> pd.DataFrame:
    """Gives a row for each combination: `n`, and each metric and its paired `_difference`, with their intervals.

    An interval is `_low` and `_high`, and `_margin` is the distance to the further one. Among rivals, the row that is
    `best` in the headline metric has its paired `lead` over the `next`. A centralized controller is no rival.
    """
    rows = result.results
    metrics = metrics_of(result)
    keys = list(design.axes)
    shares = {metric for metric in metrics if is_share(result, metric, rows[metric])}
    pairing = [key for key in dict.fromkeys((*keys, *REPLICATES)) if key in rows and key not in design.against]
    first = rows[(rows[list(design.against)] == list(design.against.values())).all(axis=1)]
    baseline = rows[pairing].merge(first[[*pairing, *metrics]], how="left", on=pairing)
    differences = (rows[metrics] - baseline[metrics]).add_suffix("_difference")
    groups = dict(iter(rows.join(differences).groupby(keys, sort=False)))
    table = []
    for labels, group in groups.items():
        row = dict(zip(keys, labels, strict=True)) | {"n": len(group)}
        is_baseline = all(row[key] == label for key, label in design.against.items())
        for metric in metrics:
            of_values = intervals.of_share if metric in shares else intervals.of_metric
            row |= _columns(metric, of_values(_samples(group, group[metric])))
            difference = _difference(group, group[f"{metric}_difference"], metric in shares and not is_baseline)
            row |= _columns(f"{metric}_difference", difference)
        table.append(row)
    paired = pd.DataFrame(table)
    return paired.join(_leads(result, design, paired, list(groups.values()), metrics[0] in shares))


def estimate_in(row: Mapping[Any, Any], name: str) -> Estimate:
    """Reads an estimate from a row of the `paired_table`."""
    return Estimate(row[name], row[f"{name}_low"], row[f"{name}_high"])


def difference_between(
    result: RunFolder, design: SweepDesign, one: Mapping[str, Any], other: Mapping[str, Any], metric: str
) -> Estimate:
    """Gives a metric of one combination less that of another, paired by episode. Each is named by its labels."""
    rows = result.results
    keys = list(design.axes)
    first, second = (rows[(rows[keys] == [labels[key] for key in keys]).all(axis=1)] for labels in (one, other))
    return _paired(design, first, second, metric, is_share(result, metric, rows[metric]))


def _paired(design: SweepDesign, one: pd.DataFrame, other: pd.DataFrame, metric: str, of_shares: bool) -> Estimate:
    replicates = [key for key in REPLICATES if key in one and key not in design.axes]
    both = one.merge(other, on=replicates, suffixes=("", "_other"))
    return _difference(both, both[metric] - both[f"{metric}_other"], of_shares)


def _leads(
    result: RunFolder, design: SweepDesign, paired: pd.DataFrame, groups: list[pd.DataFrame], of_shares: bool
) -> pd.DataFrame:
    """Gives the columns `best`, `next` and `lead` of the `paired` table. `groups` has the episodes of each row."""
    metric = metrics_of(result)[0]
    sign = result.metric(metric).sign
    yardsticks = set(result.summary.get("yardsticks", ()))
    leads = [{"best": False, "next": None} | _columns("lead", Estimate(np.nan)) for _ in groups]
    rivals = paired[[group["run"].iloc[0] not in yardsticks for group in groups]].dropna(subset=metric)
    fixed = [key for key in design.axes if key not in design.rivals]
    for _, contest in rivals.groupby(fixed, sort=False) if fixed else [((), rivals)]:
        if len(contest) < 2:
            continue
        best, runner_up = (sign * contest[metric]).sort_values(kind="stable").index[:2]
        higher, lower = (runner_up, best) if sign > 0 else (best, runner_up)
        lead = _paired(design, groups[higher], groups[lower], metric, of_shares)
        name = ", ".join(str(paired.loc[runner_up, key]) for key in design.rivals)
        leads[best] = {"best": True, "next": name} | _columns("lead", lead)
    return pd.DataFrame(leads)


def _samples(group: pd.DataFrame, values: pd.Series) -> pd.Series:
    """Gives the independent samples. A seed may draw the city or the weights, so of several seeds, each is one."""
    has_seeds = "seed" in group and group["seed"].nunique() > 1
    return values.groupby(group["seed"]).mean() if has_seeds else values


def _difference(group: pd.DataFrame, differences: pd.Series, of_shares: bool) -> Estimate:
    return (intervals.of_share_difference if of_shares else intervals.of_mean)(_samples(group, differences))


def _columns(name: str, estimate: Estimate) -> dict[str, Any]:
    ends = {f"{name}_margin": estimate.margin, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
    return {name: estimate.mean} | ends


def _are_numbers(labels: list[str]) -> bool:
    return bool(pd.to_numeric(pd.Series(labels), errors="coerce").notna().all())


def _require_axes(axes: dict[str, list[str]], asked: Mapping[str, Any]) -> None:
    for option, keys in asked.items():
        for key in [keys] if isinstance(keys, str) else keys or ():
            if key not in axes:
                raise InputError(f"{option}: '{key}' is no key that makes rows of the sweep; {suggestion(key, axes)}")
    for key, label in (asked.get("against") or {}).items():
        if label not in axes[key]:
            raise InputError(f"against: '{key}' has no value '{label}'; {suggestion(label, axes[key])}")
