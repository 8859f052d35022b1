"""A sweep's figures: one for each metric, with a panel for each group of series."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sim.reports.canvas import PALETTE, Plot, Plots, canvas
from sim.reports.keys import series_name, title_of
from sim.reports.phrases import DIRECTIONS, sentence
from sim.reports.style import drawable, legend_label
from sim.runs.reader import RunFolder
from sim.sweeps.statistics import SweepDesign, design_of, metrics_of, paired_table
from sim.worlds.descriptions import Metric

# With 7 colours, 8 markers and 5 dashes, whose numbers share no factor, 280 series in a row all differ.
MARKERS = "osD^vPX*"
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
SERIES_A_PANEL = 6
MOST_BANDS = 2  # more would cover each other, so their intervals are bars
MOST_PANELS = 24
SHOWN_LABELS = 25
TICK_WIDTH = 24  # characters
COLUMNS = 3
WIDE = 50  # positive values whose ends are so many times apart get a logarithmic axis
FLATTENED = 0.25  # series that take up less than this share of an axis get a close-up

Style = dict[str, Any]


@dataclass(frozen=True)
class Panel:
    """Holds the rows of each series in a panel. A close-up also has the `limits` of the metric that it shows."""

    title: str
    series: dict[str, pd.DataFrame]
    limits: tuple[float, float] | None = None


def figures(result: RunFolder) -> Plots:
    design = design_of(result)
    table = paired_table(result, design)
    for name in metrics_of(result):
        yield SweepFigure(result, design, table, name).plot()


def series_styles(names: Sequence[str]) -> dict[str, Style]:
    """Gives each series a look of its own, which also tells it apart in grey."""
    looks = zip(names, cycle(PALETTE), cycle(MARKERS), cycle(DASHES))
    return {
        name: {"color": colour, "marker": marker, "linestyle": dashes, "markersize": 4}
        for name, colour, marker, dashes in looks
    }


def close_up(rows: pd.DataFrame, name: str, metric: Metric, axis: float) -> tuple[float, float] | None:
    """Gives limits around the better half of the means and those near it, if an `axis` so long would flatten them."""
    badness = metric.sign * rows[name][np.isfinite(rows[name])]
    if len(badness) < 3:
        return None
    reach = 2 * (badness.quantile(0.5, "higher") - badness.min())
    near = rows.loc[badness.index[badness <= badness.min() + reach]]
    low, high = _extent(near, name)
    width = high - low
    if not 1e-6 * abs(high) < width < FLATTENED * axis:
        return None
    if _is_wide(near[name]):  # a logarithmic axis already tells these apart
        return None
    return low - 0.1 * width, high + 0.1 * width


def _extent(rows: pd.DataFrame, name: str) -> tuple[float, float]:
    """Gives the least and the largest value that these rows' means and intervals reach."""
    ends = rows[[name, f"{name}_low", f"{name}_high"]].replace([-np.inf, np.inf], np.nan)
    return ends.min().min(), ends.max().max()


def _tick_label(label: str) -> str:
    """Wraps a long label, which would else leave no room for the plot."""
    return drawable(textwrap.fill(label, TICK_WIDTH, max_lines=3, placeholder="…"))


def _is_wide(values: pd.Series | pd.Index) -> bool:
    return bool(0 < WIDE * values.min() <= values.max())


class SweepFigure:
    """Draws the metric `name` from a sweep's paired `table`: as curves if numbers run across, and else as dots."""

    def __init__(self, result: RunFolder, design: SweepDesign, table: pd.DataFrame, name: str) -> None:
        self.summary = result.summary
        self.design = design
        self.table = table
        self.name = name
        self.metric = result.metric(name)
        self.styles = series_styles(list(self._grouped(table, design.series)))
        if not design.numeric:  # nothing lies between two labels, so no line joins their dots
            self.styles = {series: style | {"linestyle": ""} for series, style in self.styles.items()}
        self.labels = self._shown_labels()
        self.is_logarithmic = _is_wide(table[name]) and name != "deviation"  # its least values are only rounding

    def plot(self) -> Plot:
        panels = self._panels()
        shown = [view for panel in panels[:MOST_PANELS] for view in self._with_close_up(panel)]
        has_close_ups = any(panel.limits for panel in shown)
        figure, places = self._canvas(len(shown), 2 if has_close_ups or len(shown) == 4 else COLUMNS)
        for axes, panel in zip(places, shown, strict=True):
            self._draw(axes, panel)
        self._share_scale([axes for axes, panel in zip(places, shown, strict=True) if panel.limits is None])
        if len(self.styles) > SERIES_A_PANEL:
            for axes, panel in zip(places, shown, strict=True):
                axes.legend(handles=self._legend_entries(list(panel.series)), fontsize=8, framealpha=0.7)
        elif self.design.series:
            columns = max(1, int(11 * figure.get_figwidth()) // (max(map(len, self.styles)) + 8))
            entries = self._legend_entries(list(self.styles))
            figure.legend(handles=entries, ncols=columns, frameon=False, loc="outside lower center")
        return Plot(self.name, self._caption(len(panels), has_close_ups), figure)

    def _caption(self, panels: int, has_close_ups: bool) -> str:
        caption = [sentence(f"{self.metric.title}: means over the episodes, with 95% intervals")]
        caption.append(DIRECTIONS[self.metric.better])
        if has_close_ups:
            caption.append("A close-up repeats its panel on a finer scale, which the worst values leave.")
        if self.labels != self.design.axes[self.design.across]:
            worst = "highest" if self.metric.sign > 0 else "lowest"
            caption.append(f"The first is followed by the {len(self.labels) - 1} {worst}.")
        if panels > MOST_PANELS:
            caption.append(f"These are the first {MOST_PANELS} of {panels:,} panels.")
        return " ".join(caption)

    def _grouped(self, rows: pd.DataFrame, keys: list[str]) -> dict[str, pd.DataFrame]:
        groups: Iterable[tuple[Any, pd.DataFrame]] = rows.groupby(keys, sort=False) if keys else [((), rows)]
        return {series_name(dict(zip(keys, labels, strict=True)), self.summary): own for labels, own in groups}

    def _shown_labels(self) -> list[str]:
        """Gives the labels across that a plot has room for."""
        across = self.design.across
        labels = self.design.axes[across]
        if self.design.numeric or (len(labels) <= SHOWN_LABELS and not self.design.is_of_outages):
            return labels
        badness = self.metric.sign * self.table.groupby(across)[self.name].mean()
        return [labels[0], *badness.drop(labels[0], errors="ignore").nlargest(SHOWN_LABELS).index]

    def _panels(self) -> list[Panel]:
        """Gives the design's panels. One that has too many series to tell apart is split evenly."""
        panels = []
        for title, rows in self._grouped(self.table, self.design.panels).items():
            series = self._grouped(rows[rows[self.design.across].isin(self.labels)], self.design.series)
            names = list(series)
            size = math.ceil(len(names) / math.ceil(len(names) / SERIES_A_PANEL)) if names else 1
            for first in range(0, len(names), size):
                panels.append(Panel(title, {name: series[name] for name in names[first : first + size]}))
        return panels

    def _with_close_up(self, panel: Panel) -> list[Panel]:
        low, high = _extent(self.table, self.name)
        limits = close_up(pd.concat(panel.series.values()), self.name, self.metric, axis=high - low)
        if limits is None or not self.design.rivals:
            return [panel]
        return [panel, replace(panel, title=f"{panel.title}, close-up".removeprefix(", "), limits=limits)]

    def _canvas(self, count: int, most_columns: int) -> tuple[Figure, list[Axes]]:
        columns = min(most_columns, count)
        rows = math.ceil(count / columns)
        height = 3.1
        if not self.design.numeric:
            lines = max(_tick_label(label).count("\n") + 1 for label in self.labels)
            height = 1 + len(self.labels) * (0.16 * lines + 0.06 * min(len(self.styles), SERIES_A_PANEL))
        figure, places = canvas(columns, (max(6.5, 1 + 3.3 * columns), 0.5 + height * rows), rows=rows)
        for axes in places[count:]:
            axes.remove()
        return figure, places[:count]

    def _draw(self, axes: Axes, panel: Panel) -> None:
        across = title_of(self.design.across, self.summary).label
        for place, (series, rows) in enumerate(panel.series.items()):
            rows = rows.set_index(self.design.across).reindex(self.labels)
            style = self.styles[series] | {"label": legend_label(series)}
            if self.design.numeric:
                self._draw_curve(axes, rows, style, with_band=len(panel.series) <= MOST_BANDS)
            else:
                self._draw_dots(axes, rows, style, offset=(place + 0.5) / len(panel.series) - 0.5)
        axes.set_title(panel.title, fontsize=10)
        axes.grid(axis="y", color="0.92")
        if self.design.numeric:
            axes.set(xlabel=across, ylabel=self.metric.label)
        else:
            axes.set_yticks(range(len(self.labels)), list(map(_tick_label, self.labels)))
            axes.set(xlabel=self.metric.label, ylabel=across, ylim=(len(self.labels) - 0.5, -0.5))
        if panel.limits:
            (axes.set_ylim if self.design.numeric else axes.set_xlim)(panel.limits)

    def _draw_curve(self, axes: Axes, rows: pd.DataFrame, style: Style, with_band: bool) -> None:
        rows = rows.set_axis(rows.index.astype(float)).sort_index()
        axes.plot(rows[self.name], **style)
        low, high = rows[f"{self.name}_low"], rows[f"{self.name}_high"]
        if with_band:
            axes.fill_between(rows.index, low, high, color=style["color"], alpha=0.15, linewidth=0)
        else:
            thin: Style = {"color": style["color"], "linewidth": 0.8, "alpha": 0.7}
            axes.vlines(rows.index, low, high, **thin)
            axes.scatter(np.tile(rows.index, 2), np.concatenate([low, high]), marker="_", **thin)
        if _is_wide(rows.index):
            axes.set_xscale("log")
        elif (rows.index % 1 == 0).all():
            axes.locator_params("x", integer=True)

    def _draw_dots(self, axes: Axes, rows: pd.DataFrame, style: Style, offset: float) -> None:
        means = rows[self.name]
        reach = [(rows[f"{self.name}_{end}"] - means).abs().fillna(0) for end in ("low", "high")]
        axes.errorbar(means, np.arange(len(rows)) + 0.6 * offset, xerr=reach, **style)

    def _share_scale(self, places: list[Axes]) -> None:
        """Puts the metric of these panels on one scale, which is logarithmic if its means lie far apart."""
        for axes in places[1:]:
            (axes.sharey if self.design.numeric else axes.sharex)(places[0])
        if self.is_logarithmic:
            (places[0].set_yscale if self.design.numeric else places[0].set_xscale)("log")
        places[0].autoscale(axis="y" if self.design.numeric else "x")

    def _legend_entries(self, names: list[str]) -> list[Line2D]:
        return [Line2D([], [], label=legend_label(name), **self.styles[name]) for name in names]
