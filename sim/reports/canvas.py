"""What the figures share: their frame, colours that survive colour blindness, and how links are drawn."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sim.reports.style import make_text_literal

# Okabe and Ito's palette
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
VERMILION = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
BLACK = "#000000"
GREY = "#777777"
PALE = "#BBBBBB"
RED = "#C1121F"  # of a traffic signal
CROWD = 2_000  # nodes
LEGEND_COLUMNS = 4
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK)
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
Legend = dict[str, Any]
"""Has an artist for each label."""


def canvas(
    columns: int = 1, size: tuple[float, float] = (7.5, 3.4), rows: int = 1, **options: Any
) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=size, dpi=110, layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def sampling(steps: np.ndarray) -> str:
    """Gives a sentence for a figure's caption if the recorded `steps` leave some out, and else no text."""
    gap = int(np.diff(steps).max(initial=1))
    return f" The record has one step in {gap}; output.record.every sets that." if gap > 1 else ""


def round_length(most: float) -> float:
    """Gives the longest length up to `most` that is 1, 2 or 5 times a power of ten, for a scale bar."""
    power = 10.0 ** math.floor(math.log10(most))
    return max(digit * power for digit in (1, 2, 5) if digit == 1 or digit * power <= most)


def node_size(count: int) -> float:
    """Gives the diameter of a node, in points, on a map four inches wide that shows so many."""
    return min(9.0, 26 / count**0.3)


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


def legend_below(figure: Figure, entries: Legend) -> None:
    """Puts the legend under the panels, in rows that are about equally long."""
    if entries:
        rows = math.ceil(len(entries) / LEGEND_COLUMNS)
        columns = math.ceil(len(entries) / rows)
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns, frameon=False)
