"""The findings of `stability` in a few lines."""

from collections.abc import Iterator
from typing import Any

MEANINGS = {
    "measured": "change of the outputs, in the Frobenius norm",
    "bound": "always holds",
    "paper_bound": "C L ε ‖x‖, first order only",
    "relative_distance": "‖E‖, for Ŝ = S + EᵀS + SE",
}
NAMED_LINKS = 3


def stability_headlines(found: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, meaning in MEANINGS.items():
        yield name, f"none: {found['reasons'][name]}" if found[name] is None else f"{found[name]:<10.4g}{meaning}"
    if loop := found.get("open_loop"):
        yield "open loop", f"measured {loop['measured']:.4g}, bound {loop['bound']:.4g}: one pass on each frozen graph"
    if constants := found["integral_lipschitz"]:
        yield "integral_lipschitz", ", ".join("no filter" if value is None else f"{value:.3g}" for value in constants)
    if ranking := found.get("ranking"):
        yield "worst links", ", ".join("{} – {} ({:.3g})".format(*r["link"], r["harm"]) for r in ranking[:NAMED_LINKS])
    for name, row in found.get("claim", {}).get("found", {}).items():
        yield name, ", ".join(f"{key.replace('_', ' ')} {value:.3g}" for key, value in row.items() if value is not None)
