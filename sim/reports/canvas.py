"""What the figures share: their frame, colours that survive colour blindness, and how links are drawn."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sim.columns import Table, taken
from sim.reports.layout import layout
from sim.reports.style import make_text_literal
from sim.runs.reader import RunFolder
from sim.simulator.channel import FATES
from sim.simulator.message_log import LOG

# Okabe and Ito's palette
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
VERMILION = "#D55E00"
PURPLE = "#CC79A7"
GREY = "#777777"
CROWD = 2_000  # nodes
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, "#56B4E9", "#000000")
FATE_COLOURS = {"delivered": BLUE, "lost": VERMILION, "late": ORANGE, "in_flight": GREY}


@dataclass(frozen=True)
class Plot:
    """Holds a finished figure, with the name of its file and its caption."""

    name: str
    caption: str
    figure: Figure

    def __post_init__(self) -> None:
        make_text_literal(self.figure)


Plots = Iterator[Plot]


def canvas(
    columns: int = 1, size: tuple[float, float] = (7.5, 3.4), rows: int = 1, **options: Any
) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=size, dpi=110, layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def metric_label(result: RunFolder, metric: str) -> str:
    """Gives a metric's name in words and its unit, as far as the world describes it."""
    described = result.describe(metric)
    unit = result.summary.get("units", {}).get(metric)
    return (described.title if described else metric) + (f" ({unit})" if unit else "")


def first_recorded(result: RunFolder, episode: int | None = None) -> tuple[int, Table, Table]:
    """Gives this or the first recorded episode, with its states and fates, which are empty if none was recorded."""
    states = result.record("states", episode)
    states = states if states and len(states["step"]) else {}
    episode = int(states["episode"].min()) if states else 0
    fates = result.record("fates", episode) or dict.fromkeys(LOG, np.zeros(0, int))
    return episode, states and taken(states, states["episode"] == episode), fates


def among(fates: Table, nodes: np.ndarray) -> Table:
    """Keeps the messages between the recorded `nodes`, and numbers their ends by their places among those."""
    fates = taken(fates, np.isin(fates["sender"], nodes))
    return fates | {end: np.searchsorted(nodes, fates[end]) for end in ("sender", "receiver")}


def first_round(fates: Table, step: int) -> Table:
    return taken(fates, np.isin(fates["round"], fates["round"][fates["step"] == step][:1]))


def positions_of(result: RunFolder, nodes: np.ndarray, sender: np.ndarray, receiver: np.ndarray) -> np.ndarray:
    """Gives the graph's own positions [nodes, 2], or else a layout of these links among the `nodes`."""
    return layout(len(nodes), sender, receiver) if result.positions is None else result.positions[nodes]


def sampling(steps: np.ndarray) -> str:
    """Gives a sentence for a figure's caption if the recorded `steps` leave some out, and else no text."""
    gap = int(np.diff(steps).max(initial=1))
    return f" The record has one step in {gap}; output.record.every sets that." if gap > 1 else ""


def draw_nodes(axes: Axes, positions: np.ndarray, colour: Any, size: float = 1.0) -> PathCollection:
    area = size * np.clip(150 / len(positions) ** 0.45, 0.3, 30)
    return axes.scatter(positions[:, 0], positions[:, 1], s=area, c=colour, linewidths=0, zorder=3)


def polylines(lines: np.ndarray) -> list[np.ndarray]:
    """Joins many lines into a few with gaps, which matplotlib draws far faster."""
    gapped = np.concatenate([lines, np.full((len(lines), 1, 2), np.nan)], 1)
    return [gapped[first : first + 500].reshape(-1, 2) for first in range(0, len(lines), 500)]


def draw_lines(axes: Axes, lines: np.ndarray, nodes: int, **style: Any) -> Line2D:
    """Draws lines [lines, points, 2], thinner the more nodes there are. Returns an entry for the legend."""
    axes.add_collection(LineCollection(polylines(lines), linewidths=np.clip(8 / nodes**0.5, 0.12, 0.9), **style))
    return Line2D([], [], **style)


def draw_messages(axes: Axes, positions: np.ndarray, fates: Table, nodes: int) -> dict[str, Line2D]:
    """Draws each message as the half of its link that ends at the receiver. Returns the legend's entries.

    In a crowd those that were delivered would hide all else, and are left out.
    """
    entries = {}
    for code, fate in enumerate(FATES):
        chosen = fates["fate"] == code
        if chosen.any() and (nodes <= CROWD or fate != "delivered"):
            receiver, sender = positions[fates["receiver"][chosen]], positions[fates["sender"][chosen]]
            halves = np.stack([(sender + receiver) / 2, receiver], 1)
            dashes = "-" if fate == "delivered" else ":"
            entry = draw_lines(axes, halves, nodes, color=FATE_COLOURS[fate], linestyle=dashes, alpha=0.8)
            entries[fate.replace("_", " ")] = entry
    return entries


def legend_below(figure: Figure, entries: dict[str, Line2D]) -> None:
    if entries:
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=len(entries), frameon=False)
