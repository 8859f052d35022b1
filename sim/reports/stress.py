"""The figures of `stress` and `tune`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from sim.intervals import of_mean
from sim.reports.canvas import BLUE, GREY, PALE, VERMILION, Plot, Plots, canvas, draw_lines, draw_nodes
from sim.reports.findings import NAMED_PARTS, requirement
from sim.reports.graph import DRAWN_LINKS, numbered_ends
from sim.reports.keys import title_of
from sim.reports.layout import layout
from sim.reports.phrases import percent
from sim.runs.reader import STRESS, RunFolder


def figures(result: RunFolder) -> Plots:
    if result.has(f"{STRESS}/breakdown"):
        yield _breakdown_figure(result, result.summary["stress"]["breakdown"])
    if result.has(f"{STRESS}/worst"):
        yield _worst_figure(result, result.summary["stress"]["worst"])
    if result.has("tuning"):
        yield _tuning_figure(result)


def _breakdown_figure(result: RunFolder, found: dict[str, Any]) -> Plot:
    shares = result.table(f"{STRESS}/breakdown")
    figure, (axes,) = canvas()
    axes.plot(100 * shares["share"], "o-", color=BLUE, markersize=3, label="episodes that pass")
    axes.fill_between(shares.index, 100 * shares["low"], 100 * shares["high"], color=BLUE, alpha=0.15, linewidth=0)
    axes.axhline(100 * found["level"], color=GREY, linestyle=":", label=f"the {percent(found['level'])} that must pass")
    if found["outcome"] == "breaks":
        axes.axvline(found["value"], color=VERMILION, label=f"breakdown, at {found['value']:.3g}")
        axes.axvspan(*found["interval"], color=VERMILION, alpha=0.15, linewidth=0)
    low, high = found["between"]
    if 0 < 100 * low <= high:
        axes.set_xscale("log")
    axes.set(xlabel=title_of(found["key"], result.summary).label, ylabel="episodes that pass (%)", ylim=(-3, 103))
    figure.legend(frameon=False, loc="outside lower center", ncols=3)
    caption = f"The share of {found['episodes']:,} episodes with {requirement(result)}. Shading shows 95% intervals."
    return Plot("breakdown", caption, figure)


def _worst_figure(result: RunFolder, found: dict[str, Any]) -> Plot:
    figure, (graph, bars) = canvas(2, size=(10, 5.2), width_ratios=(2.2, 1))
    _draw_failure(graph, result, found)
    scores = result.table(f"{STRESS}/worst")
    for place, (name, colour) in enumerate((("random", GREY), ("worst", VERMILION))):
        change = of_mean(scores[name] - scores["intact"])
        bars.bar(place, change.mean, 0.6, yerr=np.nan_to_num(change.margin), color=colour, capsize=4)
    bars.axhline(0, color="black", linewidth=0.8)
    bars.set_xticks([0, 1], ["as many\nat random", "the worst\nfound"])
    bars.set_ylabel(f"change in {result.metric(found['metric']).label}")
    scored = f"their effect on {len(scores):,} episodes that the search never saw, with 95% intervals"
    return Plot("worst", f"The failures that did most harm, and {scored}. worst.yaml repeats them.", figure)


def _draw_failure(axes: Axes, result: RunFolder, found: dict[str, Any]) -> None:
    labels = pd.Index(result.labels)
    links = result.table(f"{STRESS}/links").reset_index()
    ends = numbered_ends(links, labels)
    saved = result.folder / STRESS / "positions.npy"
    positions = np.load(saved) if saved.exists() else layout(len(labels), *ends.T)
    if found["is_fixed"]:
        draw_lines(axes, positions[ends[:DRAWN_LINKS]], len(positions), color=PALE)
    else:
        axes.set_title("where the nodes start in one episode", fontsize=10)
    draw_nodes(axes, positions, GREY)
    failed = labels.get_indexer(pd.Index(np.ravel(found.get("links") or found["nodes"])))
    if "links" in found:
        axes.add_collection(LineCollection(list(positions[failed].reshape(-1, 2, 2)), colors=VERMILION, linewidths=3.5))
    x, y = positions[failed].T
    axes.scatter(x, y, s=45, color=VERMILION, marker="o" if "links" in found else "X", zorder=4)
    for node in np.unique(failed[: 2 * NAMED_PARTS]):
        axes.annotate(labels[node][:20], positions[node], (5, 5), textcoords="offset points", fontsize=9, zorder=5)
    axes.set_aspect("equal")
    axes.set_axis_off()


def _tuning_figure(result: RunFolder) -> Plot:
    objective = result.table("tuning")["objective"]
    figure, (axes,) = canvas()
    finite = objective[np.isfinite(objective)]
    axes.plot(finite, ".", color=GREY, label="tried")
    axes.step(finite.index, finite.cummin(), where="post", color=BLUE, label="best so far")
    if 0 in finite.index:
        axes.axhline(finite[0], color=VERMILION, linestyle=":", label="untuned")
    top = max(min(finite.max(), 3 * finite.median() - 2 * finite.min()), finite.iloc[0])
    if top > finite.min():
        axes.set_ylim(finite.min() - 0.05 * (top - finite.min()), top + 0.1 * (top - finite.min()))
    axes.set(xlabel="trial", ylabel=_objective_label(result))
    figure.legend(frameon=False, loc="outside lower center", ncols=3)
    caption = "The search on the validation episodes, without its worst trials. Lower is better."
    return Plot("tuning", f"{caption} The other figures show the best settings on the test episodes.", figure)


def _objective_label(result: RunFolder) -> str:
    """Names what a tuning lowered: a metric, or else a weighted sum of several."""
    weights = result.summary["tune"].get("weights", {})
    return result.metric(next(iter(weights))).label if list(weights.values()) == [1] else "objective"
