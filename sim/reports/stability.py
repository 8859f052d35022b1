"""The figures of `stability`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from sim.reports.canvas import BLUE, GREEN, GREY, ORANGE, PURPLE, VERMILION, Plot, Plots, canvas, draw_lines, draw_nodes
from sim.reports.graph import DRAWN_LINKS, draw_labels, numbered_ends
from sim.reports.keys import title_of
from sim.reports.layout import layout
from sim.reports.phrases import listed
from sim.runs.reader import STABILITY, RunFolder

CURVES = {
    "bound": ("proven bound", VERMILION, "s--"),
    "paper_bound": ("paper's bound (first order)", GREEN, "^:"),
    "measured": ("measured", BLUE, "o-"),
}
LAYER_STYLES = [(BLUE, "-"), (GREEN, "--"), (PURPLE, "-."), (VERMILION, ":")]
CHANGE = "change of the outputs (Frobenius norm)"
NUMBERED_LINKS = 10


def figures(result: RunFolder) -> Plots:
    for name, draw in (("curve", _curve), ("open_loop", _open_loop), ("response", _response), ("links", _links)):
        if result.has(f"{STABILITY}/{name}") and len(own := table(result, name)):
            yield draw(result, own)


def table(result: RunFolder, name: str) -> pd.DataFrame:
    return result.table(f"{STABILITY}/{name}")


def draw_spectra(axes: Axes, nominal: Sequence[float], perturbed: Sequence[float]) -> None:
    """Draws the two spectra as rows of ticks along the foot of the axes."""
    for values, height, colour, name in ((nominal, 0.075, "black", "S"), (perturbed, 0.025, ORANGE, "Ŝ")):
        where: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "label": f"eigenvalues of {name}"}
        axes.plot(values, np.full(len(values), height), "|", color=colour, markersize=8, **where)
    low, high = axes.get_ylim()
    axes.set_ylim(low - 0.12 * (high - low), high)


def _draw_changes(axes: Axes, across: pd.Index, values: pd.DataFrame, markers: bool) -> None:
    for name, (label, colour, style) in CURVES.items():
        if name in values:
            axes.plot(across, values[name], style if markers else style[1:], color=colour, label=label, markersize=4)
    if (values["measured"] > 1e-12).any():  # less is rounding
        axes.set_yscale("log", nonpositive="mask")
        axes.set_ylim(bottom=values["measured"][values["measured"] > 1e-12].min() / 2)
    axes.set_ylabel(CHANGE)
    axes.legend(frameon=False)


def _curve(result: RunFolder, curve: pd.DataFrame) -> Plot:
    curve = curve.apply(pd.to_numeric, errors="coerce")
    varied = result.summary["stability"]["varied"]
    across = curve.index
    titles = [title_of(key, result.summary) for key in varied]
    label = f"multiple of the {listed(title.words for title in titles)}" if varied else "t, in S + t (Ŝ − S)"
    if len(varied) == 1 and isinstance(amount := next(iter(varied.values())), float):
        across = curve.index * abs(amount)
        label = f"minus the {titles[0].label}" if amount < 0 else titles[0].label
    figure, panels = canvas(2, size=(10, 3.6)) if "cost" in curve else canvas(size=(7.5, 3.6))
    _draw_changes(panels[0], across, curve, markers=True)
    if "cost" in curve:
        panels[1].plot(across, curve["cost"], "o-", color=BLUE, markersize=4)
        panels[1].set_ylabel(result.metric("cost").label)
    for axes in panels:
        axes.set(xscale="log", xlabel=label)
    caption = "How far the outputs move from those on perfect links, as the perturbation grows: means of the episodes."
    return Plot("stability", caption, figure)


def _open_loop(result: RunFolder, steps: pd.DataFrame) -> Plot:
    figure, (axes,) = canvas(size=(7.5, 3.6))
    _draw_changes(axes, steps.index, steps, markers=len(steps) < 30)
    axes.set(xlabel="step", title="open loop")
    caption = "One pass on the frozen graph of each step of episode 0. This does not bound the run's own change."
    return Plot("open_loop", caption, figure)


def _response(result: RunFolder, gains: pd.DataFrame) -> Plot:
    found = result.summary["stability"]
    figure, (axes,) = canvas()
    for number, name in enumerate(gains):
        colour, style = LAYER_STYLES[number % len(LAYER_STYLES)]
        constant = found["integral_lipschitz"][int(str(name).split()[1])]
        axes.plot(gains[name], style, color=colour, label=f"{name}, C = {constant:.3g}")
    axes.set_ylim(bottom=0)
    if result.has(f"{STABILITY}/spectra"):
        draw_spectra(axes, *table(result, "spectra").to_numpy().T)
        ticks = "Of a shift that is not symmetric the real parts are drawn, and of one that varies, the first hop's."
    else:
        for name, colour, label in (("perturbed", ORANGE, "Ŝ"), ("nominal", GREY, "S")):
            axes.axvspan(*found["spectrum"][name], color=colour, alpha=0.15, label=f"holds the spectrum of {label}")
        ticks = "The graph is too large for its eigenvalues, so an interval that holds them stands in."
    axes.set(xlabel="graph frequency λ", ylabel="gain ‖H(λ)‖")
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return Plot("response", f"Each filter's response over both spectra, {_when(result)}. {ticks}", figure)


def _links(result: RunFolder, links: pd.DataFrame) -> Plot:
    labels = pd.Index(result.labels)
    saved = result.folder / STABILITY / "positions.npy"
    ends = numbered_ends(links, labels)
    linked, ends = np.unique(ends, return_inverse=True)  # isolated nodes would only take up room
    positions = np.load(saved)[linked] if saved.exists() else layout(len(linked), *ends.T)
    top = len(result.summary["stability"]["ranking"])
    figure, (axes,) = canvas(size=(7.5, 6))
    lines = positions[ends]
    harm = links["harm"].to_numpy()
    draw_lines(axes, lines[top:DRAWN_LINKS], len(positions), color="#bbbbbb")
    draw_nodes(axes, positions, GREY)
    style: dict[str, Any] = {"cmap": "viridis_r", "linewidths": 3.5, "capstyle": "round", "zorder": 3.5}
    worst = LineCollection(list(lines[:top][::-1]), array=harm[:top][::-1], **style)
    figure.colorbar(axes.add_collection(worst), ax=axes, shrink=0.7, label=CHANGE)
    draw_labels(axes, positions, list(labels[linked]))
    box = {"boxstyle": "circle,pad=0.15", "facecolor": "white", "linewidth": 0.5}
    for rank, middle in enumerate(lines[: min(top, NUMBERED_LINKS)].mean(1), start=1):
        lift = (0, 9 if len(positions) > 200 else 0)  # in a large graph the circle would hide its short link
        place: dict[str, Any] = {"xytext": lift, "textcoords": "offset points", "ha": "center", "va": "center"}
        axes.annotate(str(rank), middle, fontsize=7, bbox=box, zorder=20 - rank, **place)
    axes.set_aspect("equal")
    axes.set_axis_off()
    caption = f"The {top} links whose loss alone would move one pass most, {_when(result)}. Circles give the rank."
    return Plot("ranking", caption, figure)


def _when(result: RunFolder) -> str:
    step = f"at step {result.summary['stability']['step']} of" if result.summary["steps"] > 1 else "in"
    return f"{step} episode 0"
