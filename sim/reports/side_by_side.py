"""A page that compares saved runs."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import pandas as pd

from sim import intervals
from sim.errors import InputError
from sim.reports import canvas, tables
from sim.reports.page import render
from sim.reports.series import finish
from sim.reports.style import legend_label
from sim.reports.time_units import time_unit
from sim.runs.reader import FORMAT, RunFolder
from sim.runs.summary import versions, write_summary
from sim.sweeps.statistics import is_share


def write_comparison(results: Sequence[RunFolder], folder: Path) -> None:
    for result in results:
        if not result.has("episodes"):
            raise InputError(f"{result.folder}: holds no single run, so it cannot be compared with others")
    names = [result.folder.resolve().name for result in results]
    names = names if len(set(names)) == len(names) else [str(result.folder) for result in results]
    first = results[0]
    metrics = list(dict.fromkeys(name for result in results for name in result.metrics))
    cells = [["run", "controller", "links", "episodes", *metrics, "difference"]]
    for name, result in zip(names, results, strict=True):
        summary = result.summary
        episodes = result.episodes.reindex(columns=metrics)
        facts = [name, summary["controller"], " + ".join(summary["link_models"]) or "perfect", f"{len(episodes):,}"]
        estimates = [tables.written(_estimate(result, metric, episodes[metric])) for metric in metrics]
        cells.append([*facts, *estimates, _difference(result, first, metrics[0])])
    note = f"Means with 95% intervals. The difference is that of the means of {metrics[0]}, from {names[0]}."
    summary = {"format": FORMAT, "command": "report", "name": ", ".join(names), "versions": versions()}
    paired = "Its interval pairs the episodes that both runs have under the same seed."
    render(folder, summary, _figures(names, results), cells=cells, note=f"{note} {paired}")
    write_summary(folder, summary)


def _estimate(result: RunFolder, metric: str, values: pd.Series) -> intervals.Estimate:
    return (intervals.of_share if is_share(result, metric, values) else intervals.of_metric)(values)


def _difference(result: RunFolder, first: RunFolder, metric: str) -> str:
    """Writes the difference of two runs' means, or the reason why they have none."""
    for key, reason in (("world", "another world"), ("steps", "another length")):
        if result.summary[key] != first.summary[key]:
            return reason
    if metric not in result.episodes:
        return f"no {metric}"
    own, other = result.episodes[metric], first.episodes[metric]
    shared = min(len(own), len(other)) if result.summary["seed"] == first.summary["seed"] else 0
    if result is not first and len(own) == len(other) == shared and is_share(result, metric, pd.concat([own, other])):
        return tables.written(intervals.of_share_difference(own - other), "+")
    return tables.written(intervals.of_overlapping_difference(own, other, shared), "+")


def _figures(names: list[str], results: Sequence[RunFolder]) -> canvas.Plots:
    """Draws each metric over time. Each world has figures of its own, since a cost means another thing in each."""
    timed = [(name, result) for name, result in zip(names, results, strict=True) if len(result.steps) > 1]
    worlds = list(dict.fromkeys(result.summary["world"] for _, result in timed))
    for world in worlds:
        runs = [(name, result) for name, result in timed if result.summary["world"] == world]
        seconds, across = time_unit(max(len(result.steps) * result.summary["dt"] for _, result in runs))
        for metric in dict.fromkeys(name for _, result in runs for name in result.metrics if name in result.steps):
            figure, (axes,) = canvas.canvas()
            for (name, result), colour, dashes in zip(runs, cycle(canvas.PALETTE), cycle(["-", "--", "-.", ":"])):
                if metric in result.steps:
                    time = result.steps.index * result.summary["dt"] / seconds
                    axes.plot(time, result.steps[metric], color=colour, linestyle=dashes, label=legend_label(name))
            finish(axes, f"{metric} at each step", across, logarithmic=metric == "cost")
            caption = f"{metric} over time in the {world} world, as a mean over each run's episodes."
            yield canvas.Plot(metric if world == worlds[0] else f"{metric}-{world}", caption, figure)
