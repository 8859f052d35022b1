"""The sentences that say what `stress`, `tune` and `stability` found."""

from collections.abc import Iterator
from typing import Any

from sim.intervals import Estimate
from sim.readers.notes import counted
from sim.reports.claim_answers import claim_answer
from sim.reports.keys import setting, title_of
from sim.reports.phrases import amount, compared, listed, percent
from sim.runs.reader import STRESS, RunFolder

NAMED_PARTS = 10


def stress_answer(result: RunFolder) -> Iterator[str]:
    """Gives the breaking point, and says how often the requirement is met, and which failures do most harm."""
    found = result.summary["stress"]
    if "breakdown" in found:
        yield _breakdown(result, found["breakdown"])
    if passed := found.get("passed"):
        share = f"{percent(passed['share'])} of {counted(passed['episodes'], 'episode')}"
        surely = f"with 95% confidence, at least {percent(passed['at_least'])} of all do"
        yield f"As the scenario stands, {share} pass, by having {requirement(result)}; {surely}."
    if "worst" in found:
        yield _worst(result, found["worst"])


def requirement(result: RunFolder) -> str:
    """Says what an episode of a stress test must have to pass."""
    demands = []
    for name, limits in result.summary["stress"]["require"].items():
        metric = result.metric(name)
        for word, limit in limits.items():
            demands.append(f"{metric.title} {word.replace('_', ' ')} {amount(limit, metric)}")
    return listed(demands)


def tuned_settings(found: dict[str, Any]) -> str:
    runs = counted(found["runs"], "run")
    if not found["best"]:
        return f"In {runs}, no settings did better than the controller as it is."
    settings = listed(f"{name} = {value:g}" for name, value in found["best"].items())
    return f"The best settings that {runs} found are {settings}."


def stability_answer(summary: dict[str, Any]) -> Iterator[str]:
    """Says what became of any claim of the paper, how far the link faults move the outputs, and how far they could."""
    found = summary["stability"]
    if "claim" in found:
        yield claim_answer(found["claim"])
    if summary["link_models"]:
        yield _change_and_bounds(found)
    elif "claim" not in found and found.get("certified") is None:
        yield "The scenario has no link faults, so nothing moves the outputs."
    if "any" in found and found["certified"] is not None:
        limit = f"can move the outputs by more than {found['certified']:.4g}"
        yield f"No {perturbation(found['any'])} {limit}, and the worst that a search found gives {found['found']:.4g}."


def _change_and_bounds(found: dict[str, Any]) -> str:
    limits = []
    if found["bound"] is not None:
        limits.append(f"the proven bound is {found['bound']:.4g}")
    if found["paper_bound"] is not None:
        limits.append(f"the paper's bound is {found['paper_bound']:.4g}")
    bounds = listed(limits) if limits else "no bound applies to this run"
    return f"The link faults move the outputs by {found['measured']:.4g} from those on perfect links; {bounds}."


def perturbation(asked: dict[str, Any]) -> str:
    """Names the set of perturbations that the key `stability.any` asks about."""
    if asked.get("links") is None:
        return f"relative error up to {asked['relative']:g}"
    return f"loss of {counted(asked['links'], 'link')}"


def around(mean: float, margin: float | None) -> Estimate:
    """Gives the estimate that a summary holds as a mean and a margin, which a single episode does not have."""
    return Estimate(mean) if margin is None else Estimate(mean, mean - margin, mean + margin)


def _breakdown(result: RunFolder, found: dict[str, Any]) -> str:
    summary = result.summary
    level = f"{100 * found['level']:g}% of the episodes"
    if found["outcome"] == "breaks":
        point = setting(found["key"], f"{found['value']:.3g}", summary)
        interval = "95% interval {:.3g} to {:.3g}".format(*found["interval"])
        reaches = "" if found["sure"] else ", which reaches an end of the range"
        return f"The breaking point is at {point} ({interval}{reaches}): {found['side']} that, under {level} pass."
    title = title_of(found["key"], summary)
    low, high = found["between"]
    whole = f"for every {title.words} that was tried, from {low:g} to {high:g} {title.unit}".strip()
    doubt = "" if found["sure"] else f", but {found['episodes']:,} episodes are too few to be sure"
    if found["outcome"] == "holds":
        return f"The requirement is met: at least {level} pass {whole}{doubt}."
    return f"The requirement is not met: under {level} pass {whole}{doubt}.{_best_share(result, found['key'])}"


def _best_share(result: RunFolder, key: str) -> str:
    """Gives a further sentence on the value of the `key` at which most episodes passed."""
    if not result.has(f"{STRESS}/breakdown"):
        return ""
    shares = result.table(f"{STRESS}/breakdown")["share"]
    if shares.max() == 0:
        return " No episode passes at any of them."
    return f" At best {percent(shares.max())} pass, at {setting(key, f'{shares.idxmax():.3g}', result.summary)}."


def _worst(result: RunFolder, found: dict[str, Any]) -> str:
    names = found.get("nodes") or [" – ".join(link) for link in found["links"]]
    named = names if len(names) <= NAMED_PARTS else [*names[:NAMED_PARTS], f"{len(names) - NAMED_PARTS:,} more"]
    parts = counted(len(names), "link" if "links" in found else "node")
    failure = f"The worst failure of {parts} that was found is that of {listed(named)}"
    if None in (found["value"], found["intact"], found["harm"]):
        return f"{failure}, and a run that was to score it failed."
    metric = result.metric(found["metric"])
    intact = f"{amount(found['intact'], metric)} without it"
    effect = compared(around(metric.sign * found["harm"], found["harm_margin"]), metric, intact)
    return f"{failure}: the {metric.title} is then {amount(found['value'], metric)}, {effect}."
