"""Computes means with 95% intervals, and differences between runs that met the same starts and faults."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from sim.runs.reader import RunFolder

NO_OUTAGE = "(none)"  # the label of the first value under `each-link` and `each-node`
REPLICATES = ("seed", "episode")


def mean_and_margin(values: pd.Series) -> tuple[float, float]:
    """Gives the mean, and the half-width of its 95% interval by Student's t, which is NaN for a single value."""
    values = values.dropna()
    count = len(values)
    margin = stats.t.ppf(0.975, count - 1) * values.std() / count**0.5 if count > 1 else np.nan
    return float(values.mean()), float(margin)


@dataclass(frozen=True)
class SweepDesign:
    """Says how a sweep is read: one axis runs `across` its plots, the others make `series`, and seeds are pooled.

    A combination is paired with the first series at the same place across; in a lone series, with its first place.
    """

    axes: dict[str, list[str]]
    across: str
    series: list[str]
    numeric: bool

    @classmethod
    def of(cls, axes: dict[str, list[str]]) -> "SweepDesign":
        """Chooses the longest axis of numbers to run across, or else the longest that is not the controller."""
        axes = {key: labels for key, labels in axes.items() if key != "seed"} or axes
        numeric = [
            key for key, labels in axes.items() if pd.to_numeric(pd.Series(labels), errors="coerce").notna().all()
        ]
        across = max(numeric or axes, key=lambda key: (key != "controller", len(axes[key])))
        series = [key for key in axes if key != across and len(axes[key]) > 1]
        return cls(axes, across, series, bool(numeric))


def metrics_of(result: RunFolder) -> list[str]:
    """Lists a sweep's metrics, with the headline metric first."""
    names = [name for name in result.results.columns if name not in (*result.summary["axes"], "episode", "run")]
    return sorted(names, key=lambda name: (name != "cost", name != "deviation"))


def paired_table(result: RunFolder) -> pd.DataFrame:
    """Gives a row for each combination: `n`, each metric, its paired `_difference`, and the `_margin` of both.

    A seed may also draw the city or the weights, which all its episodes share. So over several seeds, the intervals are
    those of the seeds' means.
    """
    design = SweepDesign.of(result.summary["axes"])
    rows = result.results
    metrics = metrics_of(result)
    keys = list(design.axes)
    against = design.series or [design.across]
    pairing = [key for key in (*keys, *REPLICATES) if key in rows and key not in against]
    first = rows[(rows[against] == [design.axes[key][0] for key in against]).all(axis=1)]
    baseline = rows[pairing].merge(first[[*pairing, *metrics]], how="left", on=pairing)
    differences = (rows[metrics] - baseline[metrics]).add_suffix("_difference")
    table = []
    for labels, group in rows.join(differences).groupby(keys, sort=False):
        row = dict(zip(keys, labels, strict=True)) | {"n": len(group)}
        has_seeds = "seed" in group and group["seed"].nunique() > 1
        for name in (f"{metric}{suffix}" for metric in metrics for suffix in ("", "_difference")):
            samples = group.groupby("seed")[name].mean() if has_seeds else group[name]
            row[name], row[f"{name}_margin"] = mean_and_margin(samples)
        table.append(row)
    return pd.DataFrame(table)
