"""A sweep's plots."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sim.reports.canvas import PALETTE, Plot, Plots, canvas, metric_label
from sim.reports.style import drawable, legend_label
from sim.runs.reader import RunFolder
from sim.sweeps.statistics import SweepDesign, design_of, metrics_of, paired_table

MARKERS = "osD^vPX*"  # one more than there are colours, so that 56 series all differ
SHOWN_LABELS = 25
COLUMNS = 3
WIDE = 50  # positive values across, whose ends are so many times apart, get a logarithmic axis


def figures(result: RunFolder) -> Plots:
    design = design_of(result)
    table = paired_table(result, design)
    names = [_name(design.series, labels) for labels, _ in _grouped(table, design.series)]
    looks = zip(names, cycle(PALETTE), cycle(MARKERS))
    styles = {name: {"color": colour, "marker": marker, "markersize": 4} for name, colour, marker in looks}
    for metric in metrics_of(result):
        labels, shown = _shown_labels(design, table, metric)
        panels = _grouped(table, design.panels)
        columns = min(COLUMNS, len(panels))
        rows = math.ceil(len(panels) / columns)
        height = 3.8 if design.numeric else 1.4 + len(labels) * (0.16 + 0.06 * len(styles))
        size = 4.5 + 3 * columns, height * (0.2 + 0.8 * rows)
        figure, places = canvas(columns, size, rows=rows, sharex=True, sharey=True)
        for axes, (panel, own) in zip(places, panels, strict=False):
            for series, values in _grouped(own, design.series):
                name = _name(design.series, series)
                style = styles[name] | {"label": legend_label(name)}
                values = values.set_index(design.across).reindex(labels)
                if design.numeric:
                    _band(axes, values, metric, style)
                else:
                    _bars(axes, values, metric, style, (names.index(name) - (len(names) - 1) / 2) / len(names))
            _label(axes, design, labels, metric_label(result, metric))
            axes.set_title(_name(design.panels, panel), fontsize=10)
        for axes in places[len(panels) :]:
            axes.remove()
        if design.series:
            figure.legend(*places[0].get_legend_handles_labels(), frameon=False, loc="outside lower center")
        yield Plot(metric, f"{metric}: means over the episodes, with 95% intervals.{shown}", figure)


def _grouped(table: pd.DataFrame, keys: list[str]) -> list[tuple[Any, pd.DataFrame]]:
    return list(table.groupby(keys, sort=False)) if keys else [((), table)]


def _name(keys: list[str], labels: Sequence[str]) -> str:
    return ", ".join(
        label if key == "controller" else f"{key}={label}" for key, label in zip(keys, labels, strict=True)
    )


def _shown_labels(design: SweepDesign, table: pd.DataFrame, metric: str) -> tuple[list[str], str]:
    """Gives the labels across that a plot has room for, and a sentence for its caption if those are not all."""
    labels = design.axes[design.across]
    if design.numeric or (len(labels) <= SHOWN_LABELS and not design.is_of_outages):
        return labels, ""
    worst = table.groupby(design.across)[metric].mean().drop(labels[0], errors="ignore").nlargest(SHOWN_LABELS)
    return [labels[0], *worst.index], f" The first, and then the {len(worst)} highest."


def _band(axes: Axes, rows: pd.DataFrame, metric: str, style: dict[str, Any]) -> None:
    rows = rows.set_axis(rows.index.astype(float)).sort_index()
    axes.plot(rows[metric], **style)
    ends = rows[f"{metric}_low"], rows[f"{metric}_high"]
    axes.fill_between(rows.index, *ends, color=style["color"], alpha=0.15, linewidth=0)
    if rows.index[0] > 0 and rows.index[-1] >= WIDE * rows.index[0]:
        axes.set_xscale("log")


def _bars(axes: Axes, rows: pd.DataFrame, metric: str, style: dict[str, Any], offset: float) -> None:
    reach = [(rows[f"{metric}_{end}"] - rows[metric]).abs().fillna(0) for end in ("low", "high")]
    axes.errorbar(rows[metric], np.arange(len(rows)) + 0.6 * offset, xerr=reach, linestyle="", **style)


def _label(axes: Axes, design: SweepDesign, labels: list[str], measured: str) -> None:
    if design.numeric:
        axes.set(xlabel=design.across, ylabel=measured)
    else:
        axes.set_yticks(range(len(labels)), [drawable(label[:50]) for label in labels])
        axes.set(xlabel=measured, ylabel=design.across, ylim=(len(labels) - 0.5, -0.5))
        axes.grid(axis="y", color="0.92")
    if not axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
        axes.set_ylabel("")
