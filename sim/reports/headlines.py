"""A run's summary in a few lines, for the terminal and for the report."""

from collections.abc import Iterator
from typing import Any

from sim.reports.findings import stress_lines, tune_lines

COSTS = {"central": "cost, central on the same links", "central_perfect": "cost, central on perfect links"}
MEANINGS = {
    "measured": "change of the outputs, in the Frobenius norm",
    "bound": "always holds, on the same readings",
    "paper_bound": "C L ε ‖x‖, first order only",
    "relative_distance": "‖E‖, for Ŝ = S + EᵀS + SE",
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
        yield from stress_lines(summary["stress"])
    if "tune" in summary:
        yield from tune_lines(summary["tune"])
    comparison = summary.get("comparison", {})
    if "agrees" in comparison:  # a folder of the first release has no verdict
        yield "verdict", _verdict(comparison)
    yield from _what_ran(summary)
    yield from _metrics(summary)
    if comparison:
        yield from _comparison(comparison)
    if stability := summary.get("stability"):
        yield from _stability(stability)
    yield from _messages(summary)
    timing = summary["timing"]
    yield "global information", "; ".join(summary["global_information"]) or "none"
    yield "time", f"{timing['simulate_s']:.2f} s simulating, {timing['startup_s']:.2f} s starting"


def _sweep(summary: dict[str, Any]) -> Headlines:
    axes = " × ".join(f"{len(labels):,} {key}" for key, labels in summary["axes"].items())
    yield "sweep", f"{_counted(summary['combinations'], 'combination')}: {axes}"
    for failure in summary["failed"][:NAMED_FAILURES]:
        yield "failed", f"{failure['combination']}: {failure['error']}"


def _what_ran(summary: dict[str, Any]) -> Headlines:
    actors = f" with {_counted(summary['actors'], 'actor')}" if summary["actors"] else ""
    yield "run", f"{summary['controller']} in the {summary['world']} world, on {summary['engine']}{actors}"
    for line in summary.get("files_read", ()):  # a folder of the first release has none
        yield "read", line
    if training := summary.get("training"):
        kept = f"kept iteration {training['best_iteration']:,}, of validation {training['validation']:.4g}"
        yield "training", f"{training['method']} for {training['seconds']:,.0f} s; {kept}"
    size = [_counted(summary["graph"]["nodes"], "node"), _counted(summary["graph"]["links"], "link")]
    length = [_counted(summary["episodes"], "episode"), _counted(summary["rounds"], "round")]
    yield "size", f"{', '.join(size)}; {' of '.join(length)}"


def _metrics(summary: dict[str, Any]) -> Headlines:
    for name, value in summary["metrics"].items():
        expert = summary.get("expert", {}).get(name)
        yield name, f"{value:<10.4g}" + ("" if expert is None else f"expert {expert:.4g}")
    if "no_expert" in summary:
        yield "expert", f"not run: {summary['no_expert']}"


def _comparison(comparison: dict[str, Any]) -> Headlines:
    for name, label in COSTS.items():
        if name in comparison.get("cost", {}):
            yield label, f"{comparison['cost'][name]:.4g}"
    yield "max_abs_error", f"{comparison['max_abs_error']:<10.2g}against central on the same links"
    if comparison.get("closed_form_error") is not None:
        yield "closed_form_error", f"{comparison['closed_form_error']:<10.2g}against Σ SᵏXHₖ on whole matrices"
    yield "deviation", f"{comparison['deviation']:<10.4g}against central on perfect links"


def _messages(summary: dict[str, Any]) -> Headlines:
    messages = summary["messages"]
    sent = max(1, messages["sent"])
    missed = [fate for fate in ("lost", "late", "in_flight") if messages[fate]]
    fates = [f"{messages[fate] / sent:.1%} {fate.replace('_', ' ')}" for fate in missed]
    yield "messages", ", ".join([f"{messages['sent']:,} of {messages['bytes'] / sent:.0f} bytes", *fates])
    if limit := summary.get("recorded_messages_a_round"):
        yield "record", f"only the first {limit:,} messages of a round, by receiver; output.record.nodes: all keeps all"
    if summary["actors"] > 1:
        restarts = f"; {_counted(summary['restarts'], 'restart')} after an actor died" if summary["restarts"] else ""
        yield "actors", f"{summary['crossing_share']:.1%} of the messages crossed between them{restarts}"


def _verdict(comparison: dict[str, Any]) -> str:
    if not comparison["agrees"]:
        return f"FAILED: {'; '.join(comparison['disagreements'])}"
    probed = ", and passed the probe of locality" if comparison["local"] else ""
    agrees = f"agrees with the centralized computation within {comparison['tolerance']:.2g}"
    if "float32_error" in comparison:
        agrees += f" in float64 (rounding in float32 moves an action by up to {comparison['float32_error']:.2g})"
    return agrees + probed


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _any_perturbation(found: dict[str, Any]) -> Headlines:
    links, relative = found["any"].get("links"), found["any"].get("relative")
    which = f"relative error up to {relative:g}" if links is None else f"loss of {_counted(links, 'link')}"
    if found["certified"] is None:
        yield "certified", f"none: {found['reasons']['certified']}"
    else:
        yield "certified", f"{found['certified']:<10.4g}no {which} moves the outputs by more"
    named = ", ".join(map(" – ".join, found.get("worst_links", ())[:NAMED_LINKS]))
    yield "found", f"{found['found']:<10.4g}the worst {which} that a search found{': ' if named else ''}{named}"


def _stability(found: dict[str, Any]) -> Headlines:
    for name, meaning in MEANINGS.items():
        yield name, f"none: {found['reasons'][name]}" if found[name] is None else f"{found[name]:<10.4g}{meaning}"
    if "any" in found:
        yield from _any_perturbation(found)
    if loop := found.get("open_loop"):
        yield "open loop", f"measured {loop['measured']:.4g}, bound {loop['bound']:.4g}: one pass on each frozen graph"
    if constants := found["integral_lipschitz"]:
        yield "integral_lipschitz", ", ".join("no filter" if value is None else f"{value:.3g}" for value in constants)
    if ranking := found.get("ranking"):
        yield "worst links", ", ".join("{} – {} ({:.3g})".format(*r["link"], r["harm"]) for r in ranking[:NAMED_LINKS])
    for name, row in found.get("claim", {}).get("found", {}).items():
        yield name, ", ".join(f"{key.replace('_', ' ')} {value:.3g}" for key, value in row.items() if value is not None)
