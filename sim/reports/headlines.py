"""The details of a result, each as a label and a text, for the terminal and for the report."""

from collections.abc import Iterator
from typing import Any

from sim.readers.notes import counted
from sim.reports.findings import around, perturbation
from sim.reports.keys import title_of
from sim.reports.phrases import written

COSTS = {
    "central": ("cost of central, same links", ", in a closed loop of its own, in which rounding can grow"),
    "central_perfect": ("cost of central, perfect links", ""),
}
STABILITY = {
    "measured": ("measured change", "of all outputs, in the Frobenius norm"),
    "bound": ("proven bound", "on that change, on the same readings"),
    "paper_bound": ("paper's bound", "on that change, to first order"),
    "relative_distance": ("relative distance", "is the size ‖E‖ of the perturbation Ŝ = S + EᵀS + SE"),
}
NAMED_LINKS = 3
NAMED_FAILURES = 20

Headlines = Iterator[tuple[str, str]]


def headlines(summary: dict[str, Any]) -> Headlines:
    """Gives each line as a label and a text."""
    if summary["command"] == "sweep":
        yield from _sweep(summary)
        return
    if "stress" in summary:
        yield from _stress(summary["stress"])
    if "tune" in summary:
        yield from _tune(summary["tune"])
    if "stability" in summary:
        yield from _stability(summary["stability"])
    if "comparison" in summary:
        yield from _comparison(summary["comparison"])
    yield from _what_ran(summary)
    yield from _messages(summary)
    timing = summary["timing"]
    yield "global information", "; ".join(summary["global_information"]) or "none"
    yield "time", f"{timing['simulate_s']:.2f} s simulating, {timing['startup_s']:.2f} s starting"


def link_faults(summary: dict[str, Any]) -> str:
    """Names a run's link models with their settings. An older folder has only their kinds."""
    return " + ".join(summary.get("link_faults", summary["link_models"]))


def _sweep(summary: dict[str, Any]) -> Headlines:
    yield "combinations", f"{summary['combinations']:,}"
    for key, labels in summary["axes"].items():
        yield title_of(key, summary).words, f"{counted(len(labels), 'value')} of `{key}`"
    for failure in summary["failed"][:NAMED_FAILURES]:
        yield "failed", f"{failure['combination']}: {failure['error']}"


def _stress(found: dict[str, Any]) -> Headlines:
    if worst := found.get("worst"):
        yield "harm of the worst failure", _harm(worst, "harm")
        yield "harm of a random one", _harm(worst, "random_harm")
        if worst["certified"] is None:
            yield "certificate", f"none: {worst['no_certificate']}"
        else:
            yield "certificate", f"no such failure can give over {worst['certified']:.4g}"
    yield _runs(found)


def _harm(worst: dict[str, Any], name: str) -> str:
    if worst[name] is None:
        return "a failed run"
    return written(around(worst[name], worst[f"{name}_margin"]))


def _tune(found: dict[str, Any]) -> Headlines:
    before = "failed" if found["untuned"] is None else f"was {found['untuned']:.4g}"
    yield "objective", f"{found['objective']:.4g} on the validation episodes; untuned, it {before}"
    if found["at_edge"]:
        yield "at an end of its range", f"{', '.join(found['at_edge'])}; `tune.keys` can give another range"
    yield _runs(found)


def _runs(found: dict[str, Any]) -> tuple[str, str]:
    failed = f"; {found['failed']:,} failed, and count as the worst. The first: {found['first_failure']}"
    return "runs of the search", f"{found['runs']:,}{failed if found['failed'] else ''}"


def _what_ran(summary: dict[str, Any]) -> Headlines:
    actors = f" with {counted(summary['actors'], 'actor')}" if summary["actors"] else ""
    yield "run", f"{summary['controller']} in the {summary['world']} world, on the {summary['engine']} engine{actors}"
    yield "link faults", link_faults(summary) or "none"
    if "no_expert" in summary:
        yield "expert", f"not run: {summary['no_expert']}"
    for line in summary.get("files_read", ()):  # a folder of the first release has none
        yield "read", line
    if training := summary.get("training"):
        method = f"{training['seconds']:,.0f} s by the method {training['method']}"
        yield "training", f"{method}; its best validation objective was {training['validation']:.4g}"
    size = [counted(summary["graph"]["nodes"], "node"), counted(summary["graph"]["links"], "link")]
    length = [counted(summary["episodes"], "episode"), counted(summary["rounds"], "round")]
    yield "size", f"{', '.join(size)}; {' of '.join(length)}"


def _comparison(comparison: dict[str, Any]) -> Headlines:
    error = f"{comparison['max_abs_error']:.2g} at most, in any action on the same links (`max_abs_error`)"
    yield "error against central", error
    if "float32_error" in comparison:
        yield "rounding in float32", f"moves an action by up to {comparison['float32_error']:.2g}"
    if comparison.get("closed_form_error") is not None:
        yield "error against the formula", f"{comparison['closed_form_error']:.2g}, against Σ SᵏXHₖ on whole matrices"
    if comparison.get("local"):
        yield "locality", "a probe found that each node uses only its own readings and what it heard"
    moved = f"they move an episode's actions by {comparison['deviation']:.4g} in all from those on perfect links"
    yield "effect of the faults", f"{moved} (`deviation`). That is no error: they move central's as well"
    for name, (label, remark) in COSTS.items():
        if name in comparison.get("cost", {}):
            yield label, f"{comparison['cost'][name]:.4g}{remark}"


def _messages(summary: dict[str, Any]) -> Headlines:
    messages = summary["messages"]
    sent = max(1, messages["sent"])
    missed = [fate for fate in ("lost", "late", "in_flight") if messages[fate]]
    fates = [f"{messages[fate] / sent:.1%} {fate.replace('_', ' ')}" for fate in missed]
    yield "messages", ", ".join([f"{messages['sent']:,} of {messages['bytes'] / sent:.0f} bytes", *fates])
    if limit := summary.get("recorded_messages_a_round"):
        yield "record", f"only the first {limit:,} messages of a round, by receiver; output.record.nodes: all keeps all"
    if summary["actors"] > 1:
        restarts = f"; {counted(summary['restarts'], 'restart')} after an actor died" if summary["restarts"] else ""
        yield "actors", f"{summary['crossing_share']:.1%} of the messages crossed between them{restarts}"


def _any_perturbation(found: dict[str, Any]) -> Headlines:
    which = perturbation(found["any"])
    if found["certified"] is None:
        yield "certificate", f"none: {found['reasons']['certified']}"
    else:
        yield "certificate", f"{found['certified']:.4g}, which no {which} can exceed"
    named = ", ".join(map(" – ".join, found.get("worst_links", ())[:NAMED_LINKS]))
    yield "worst found", f"{found['found']:.4g}, by a {which}{': ' if named else ''}{named}"


def _stability(found: dict[str, Any]) -> Headlines:
    for name, (label, meaning) in STABILITY.items():
        yield label, f"none: {found['reasons'][name]}" if found[name] is None else f"{found[name]:.4g} {meaning}"
    if "any" in found:
        yield from _any_perturbation(found)
    if loop := found.get("open_loop"):
        yield "open loop", f"measured {loop['measured']:.4g}, bound {loop['bound']:.4g}: one pass on each frozen graph"
    if constants := found["integral_lipschitz"]:
        layers = ", ".join("no filter" if value is None else f"{value:.3g}" for value in constants)
        yield "constant C of each layer", f"{layers}; a smaller integral-Lipschitz constant is steadier"
    if ranking := found.get("ranking"):
        yield "worst links", ", ".join("{} – {} ({:.3g})".format(*r["link"], r["harm"]) for r in ranking[:NAMED_LINKS])
    for name, row in found.get("claim", {}).get("found", {}).items():
        yield name, ", ".join(f"{key.replace('_', ' ')} {value:.3g}" for key, value in row.items() if value is not None)
