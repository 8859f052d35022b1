"""A sweep's plots."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sim.reports.canvas import PALETTE, Plot, Plots, canvas
from sim.reports.style import drawable, legend_label
from sim.runs.reader import RunFolder
from sim.sweeps.statistics import NO_OUTAGE, SweepDesign, metrics_of, paired_table

MARKERS = "osD^vPX"
SHOWN_LABELS = 25


def figures(result: RunFolder) -> Plots:
    design = SweepDesign.of(result.summary["axes"])
    table = paired_table(result)
    units = result.summary.get("units", {})
    for metric in metrics_of(result):
        labels = design.axes[design.across]
        shown = ""
        if not design.numeric and (len(labels) > SHOWN_LABELS or labels[0] == NO_OUTAGE):
            worst = table.groupby(design.across)[metric].mean().drop(labels[0], errors="ignore").nlargest(SHOWN_LABELS)
            labels = [labels[0], *worst.index]
            shown = f" The first, and then the {len(worst)} highest."
        groups = list(table.groupby(design.series, sort=False)) if design.series else [((), table)]
        height = 3.8 if design.numeric else 1.4 + len(labels) * (0.16 + 0.06 * len(groups))
        figure, (axes,) = canvas(size=(7.5, height))
        for number, ((series, rows), colour, marker) in enumerate(zip(groups, cycle(PALETTE), cycle(MARKERS))):
            name = ", ".join(
                str(label) if key == "controller" else f"{key}={label}"
                for key, label in zip(design.series, series, strict=True)
            )
            rows = rows.set_index(design.across).reindex(labels)
            style: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 4, "label": legend_label(name)}
            if design.numeric:
                _band(axes, rows, metric, style)
            else:
                places = np.arange(len(labels)) + 0.6 * (number - (len(groups) - 1) / 2) / len(groups)
                axes.errorbar(rows[metric], places, xerr=rows[f"{metric}_margin"].fillna(0), linestyle="", **style)
        measured = f"{metric} ({units[metric]})" if metric in units else metric
        if design.numeric:
            axes.set(xlabel=design.across, ylabel=measured)
        else:
            axes.set_yticks(range(len(labels)), [drawable(label[:50]) for label in labels])
            axes.set(xlabel=measured, ylabel=design.across, ylim=(len(labels) - 0.5, -0.5))
            axes.grid(axis="y", color="0.92")
        if design.series:
            axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
        yield Plot(metric, f"{metric}: means over the episodes, with 95% intervals.{shown}", figure)


def _band(axes: Axes, rows: pd.DataFrame, metric: str, style: dict) -> None:
    rows = rows.set_axis(rows.index.astype(float)).sort_index()
    mean = rows[metric]
    margin = rows[f"{metric}_margin"].fillna(0)
    axes.plot(mean, **style)
    axes.fill_between(rows.index, mean - margin, mean + margin, color=style["color"], alpha=0.15, linewidth=0)
