"""Lays any finished figure out anew for a phone, where shrinking it would leave its text too small to read."""

import textwrap
from collections import defaultdict
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.legend import Legend
from matplotlib.text import Text

from sim.reports.markup import png_of

WIDTH = 4.2  # inches; on a phone of 390 pixels, text of 10 points is then 12 pixels high
DPI = 160
LINE = 44  # the characters that fit across
LINE_HEIGHT = 0.22  # inches
PANEL_GAP = 0.3  # inches
LEAST_HEIGHT = 2.6  # inches, of a panel with its labels


def narrow_png(figure: Figure) -> bytes:
    """Draws the figure for a phone. That changes its layout for good."""
    _stack(figure)
    has_maps = any(axes.get_aspect() != "auto" for axes in figure.axes)  # the layout may push their labels off the edge
    return png_of(figure, dpi=DPI, bbox_inches="tight" if has_maps else None)


def _stack(figure: Figure) -> None:
    """Stacks the panels in one column, and moves each legend that stood beside them to the foot."""
    panels = _panels(figure)
    heights = [_height(figure, axes[0]) for axes in panels]
    for axes, *_ in panels:
        _label_alone(axes)
    figure_height = sum(heights)
    grid = figure.add_gridspec(len(panels), 1, height_ratios=heights, hspace=PANEL_GAP / figure_height * len(panels))
    for row, overlaid in enumerate(panels):
        for axes in overlaid:
            axes.set_subplotspec(grid[row])
            for text in (axes.title, axes.xaxis.label, axes.yaxis.label):
                _wrap(text, LINE - 8)
    for text in figure.texts:
        _wrap(text, LINE)
    legend_lines = _gather_legends(figure)
    figure.set_size_inches(WIDTH, figure_height + LINE_HEIGHT * legend_lines)


def _panels(figure: Figure) -> list[list[Axes]]:
    """Gives the axes of each panel. A twin shares its panel, and a colour bar follows its panel by itself."""
    by_place: dict[SubplotSpec, list[Axes]] = defaultdict(list)
    for axes in figure.axes:
        if (place := axes.get_subplotspec()) is not None:
            by_place[place].append(axes)
    return list(by_place.values())


def _height(figure: Figure, axes: Axes) -> float:
    """Gives a panel's new height in inches. A map keeps its shape, and a plot its height."""
    width, height = axes.get_position().size * figure.get_size_inches()
    if axes.get_aspect() != "auto":
        height = (WIDTH - 0.6) * min(height / width, 1.3)
    return max(LEAST_HEIGHT, height + 0.7)


def _label_alone(axes: Axes) -> None:
    """Gives a panel the numbers and the label that it left to the neighbour on its left, whose axis it shares."""
    siblings = axes.get_shared_y_axes().get_siblings(axes)
    if len(siblings) > 1:
        axes.tick_params(labelleft=True)
        label = axes.get_ylabel() or max(sibling.get_ylabel() for sibling in siblings)
        axes.set_ylabel(label, parse_math=False)


def _wrap(text: Text, width: int) -> None:
    text.set_text("\n".join(textwrap.fill(line, width) for line in text.get_text().splitlines()))


def _gather_legends(figure: Figure) -> int:
    """Replaces the figure's legends, and those beside a panel, with one at the foot. Gives its number of lines."""
    beside = [legend for axes in figure.axes if (legend := axes.get_legend()) and _is_beside(legend, axes)]
    entries: dict[str, Any] = {}
    for old in [*figure.legends, *beside]:
        entries |= {text.get_text(): handle for text, handle in zip(old.texts, old.legend_handles, strict=True)}
        old.remove()
    if not entries:
        return 0
    labels = [textwrap.fill(label, LINE - 4) for label in entries]
    columns = max(1, LINE // (max(map(len, labels)) + 7))
    legend = figure.legend(list(entries.values()), labels, loc="outside lower center", ncols=columns, frameon=False)
    for text in legend.texts:
        text.set_parse_math(False)
    return 1 + sum(label.count("\n") + 1 for label in labels) // columns


def _is_beside(legend: Legend, axes: Axes) -> bool:
    return bool(legend.get_bbox_to_anchor().x0 >= axes.bbox.x1 - 1)
