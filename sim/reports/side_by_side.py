"""A page that compares saved runs."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import pandas as pd

from sim.errors import InputError
from sim.reports import canvas, tables
from sim.reports.page import render
from sim.reports.series import finish, time_unit
from sim.reports.style import legend_label
from sim.runs.reader import FORMAT, RunFolder
from sim.runs.summary import versions, write_summary
from sim.sweeps.statistics import mean_and_margin

PAIRING = ("world", "seed", "steps")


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
        paired = all(summary[key] == first.summary[key] for key in PAIRING)
        difference = episodes[metrics[0]] - first.episodes[metrics[0]] if paired else pd.Series(dtype=float)
        facts = [name, summary["controller"], " + ".join(summary["link_models"]) or "perfect", f"{len(episodes):,}"]
        estimates = [tables.estimate(*mean_and_margin(episodes[metric])) for metric in metrics]
        cells.append([*facts, *estimates, tables.estimate(*mean_and_margin(difference), "+")])
    note = f"Means with 95% intervals. The difference is in {metrics[0]}, episode by episode, from {names[0]}"
    summary = {"format": FORMAT, "command": "report", "name": ", ".join(names), "versions": versions()}
    render(
        folder, summary, _figures(names, results), cells=cells, note=f"{note}, where the world and seed are the same."
    )
    write_summary(folder, summary)


def _figures(names: list[str], results: Sequence[RunFolder]) -> canvas.Plots:
    timed = [(name, result) for name, result in zip(names, results, strict=True) if len(result.steps) > 1]
    seconds, across = time_unit(max(len(result.steps) * result.summary["dt"] for result in results))
    for metric in dict.fromkeys(name for _, result in timed for name in result.metrics if name in result.steps):
        figure, (axes,) = canvas.canvas()
        for (name, result), colour, dashes in zip(timed, cycle(canvas.PALETTE), cycle(["-", "--", "-.", ":"])):
            if metric in result.steps:
                time = result.steps.index * result.summary["dt"] / seconds
                axes.plot(time, result.steps[metric], color=colour, linestyle=dashes, label=legend_label(name))
        finish(axes, f"{metric} at each step", across, logarithmic=metric == "cost")
        yield canvas.Plot(metric, f"{metric} over time, as a mean over each run's episodes.", figure)
