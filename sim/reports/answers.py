"""The sentences that answer what a single run was made to find out."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from sim import intervals
from sim.intervals import Estimate
from sim.readers.notes import counted
from sim.reports.findings import stability_answer, stress_answer, tuned_settings
from sim.reports.phrases import amount, compared, is_significant, listed, percent
from sim.runs.reader import RunFolder
from sim.sweeps.statistics import is_share

NO_AGREEMENT = "whether the distributed and the centralized computation agree (`gnn-sim compare`)"
NO_LIMIT = "how severe a fault the controller can take (`gnn-sim stress`)"


def run_answer(result: RunFolder) -> Iterator[str]:
    """Gives the answer to the command's own question first, and then what else the run found."""
    summary = result.summary
    if "stress" in summary:
        yield from stress_answer(result)
    if "stability" in summary:
        yield from stability_answer(summary)
    if "comparison" in summary:
        yield agreement(summary)
    if "tune" in summary:
        yield tuned_settings(summary["tune"])
    if "stress" not in summary and "stability" not in summary:
        yield _performance(result)
        yield from _price_of_tuning(result)
        yield from _effect_of_faults(result)
    if "training" in summary:
        yield _training(result)


def run_gaps(summary: dict[str, Any]) -> Iterator[str]:
    """Names the usual questions that this run did not ask, each with the command that does."""
    if "comparison" not in summary:
        yield NO_AGREEMENT
    others = summary.get("other_controllers", [])
    if "expert" in summary or "no_expert" in summary:
        others = [name for name in others if name != "expert"]
    if others:
        yield f"how it does against {listed(others)} (`gnn-sim sweep` over `controller`)"
    if "stress" not in summary:
        yield NO_LIMIT
    elif "breakdown" not in summary["stress"]:
        yield "the breaking point (the key `stress.breakdown`)"


def agreement(summary: dict[str, Any]) -> str:
    """Says whether the distributed run took the actions of the centralized computation, and how closely."""
    comparison = summary["comparison"]
    places = {
        "ray": f"distributed run on {counted(summary['actors'], 'Ray actor')}",
        "central": "run on the central engine",
    }
    run = f"The {places.get(summary['engine'], 'distributed run')}"
    error = comparison["max_abs_error"]
    if "agrees" not in comparison:  # a folder of the first release has no verdict
        return f"{run} differs from the centralized computation by at most {error:.2g} in any action."
    if not comparison["agrees"]:
        return f"{run} FAILED the check against the centralized computation: {'; '.join(comparison['disagreements'])}."
    precision = " in float64" if "float32_error" in comparison else ""
    agrees = f"{run} agrees with the centralized computation{precision}"
    if error == 0:
        return f"{agrees}: every action is exactly the same."
    return f"{agrees}: no action differs by more than {error:.2g}, and the check allows {comparison['tolerance']:.2g}."


def difference_from(result: RunFolder, reference: pd.DataFrame, name: str) -> Estimate:
    """Gives the run's metric less that of a reference run, paired episode by episode."""
    own, other = result.episodes[name], reference[name]
    if is_share(result, name, pd.concat([own, other])):
        return intervals.of_share_difference(own - other)
    return intervals.of_mean(own - other)


def worse_metrics(result: RunFolder, differences: Mapping[str, Estimate], other: str) -> Iterator[str]:
    """Names the metrics in which a result is significantly worse than the `other`, if there are any.

    `differences` has, for each metric, the result's value less the other's.
    """
    titles = []
    for name, difference in differences.items():
        metric = result.describe(name)
        if metric is None or metric.better == "neither":
            continue
        if is_significant(difference) and metric.sign * difference.mean > 0:
            titles.append(metric.title)
    if titles:
        yield f"But it is significantly worse than {other} in {listed(titles)}."


def _price_of_tuning(result: RunFolder) -> Iterator[str]:
    """Names the metrics beside the headline one that a tuning made worse."""
    untuned = result.reference("untuned")
    if untuned is not None:
        names = [name for name in result.metrics if name != _headline(result)]
        differences = {name: difference_from(result, untuned, name) for name in names}
        yield from worse_metrics(result, differences, "the untuned controller")


def _training(result: RunFolder) -> str:
    """Says which weights were kept, and how they compare in validation with those that the training began with."""
    training = result.summary["training"]
    best = f"{training['validation']:.4g}"
    if training["best_iteration"] == 0:
        return f"Training did not help: that is with the starting weights, whose validation objective {best} was best."
    kept = f"That is with the weights of iteration {training['best_iteration']:,}, which did best in validation"
    if not result.has("training"):
        return f"{kept}."
    before = result.table("training")["validation"].iloc[0]
    return f"{kept}: the objective there is {best}, against {before:.4g} before training."


def _performance(result: RunFolder) -> str:
    summary = result.summary
    is_test = "tune" in summary or "training" in summary
    opening = f"Over {counted(summary['episodes'], 'test episode' if is_test else 'episode')}"
    name = _headline(result)
    if name is None:
        metrics = {result.metric(name): mean for name, mean in result.metrics.items()}
        values = listed(f"the {metric.title} is {amount(mean, metric)}" for metric, mean in metrics.items())
        return f"{opening}, {values or 'the world gave no metric'}."
    metric = result.metric(name)
    text = f"{opening}, the {metric.title} of {summary['controller']} is {amount(result.metrics[name], metric)}"
    others = [_against(result, name, "untuned", "the untuned {}")]
    if "expert" in summary and summary["controller"] != "expert":
        mean_alone = f"against the expert's {amount(summary['expert'][name], metric)}"  # all that an older folder has
        others.append(_against(result, name, "expert", "the expert's {}") or mean_alone)
    return ", ".join([text, *filter(None, others)]) + "."


def _effect_of_faults(result: RunFolder) -> Iterator[str]:
    summary = result.summary
    if not summary["link_models"] or "comparison" not in summary:
        return
    messages = summary["messages"]
    faults = "these link faults"
    if messages["lost"]:
        faults += f", which lose {percent(messages['lost'] / messages['sent'])} of the messages"
    name = _headline(result)
    if name and (effect := _against(result, name, "central_perfect", "its {} on perfect links")):
        yield f"Under {faults}, that is {effect}."
    else:
        deviation = summary["comparison"]["deviation"]
        yield f"Under {faults}, both computations' outputs move by {deviation:.4g} from those on perfect links."


def _headline(result: RunFolder) -> str | None:
    """Gives the first metric that has a better direction."""
    return next((name for name in result.metrics if result.metric(name).better != "neither"), None)


def _against(result: RunFolder, name: str, reference: str, wording: str) -> str | None:
    """Compares a metric with a reference run's, if that was made. `wording` has a place for the reference's value."""
    episodes = result.reference(reference)
    if episodes is None:
        return None
    metric = result.metric(name)
    other = wording.format(amount(episodes[name].mean(), metric))
    return compared(difference_from(result, episodes, name), metric, other)
