"""A page that compares saved runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from sim import intervals
from sim.errors import InputError
from sim.reports import canvas
from sim.reports.answers import NO_AGREEMENT, NO_LIMIT
from sim.reports.headlines import link_faults
from sim.reports.overview import Overview
from sim.reports.page import render
from sim.reports.phrases import amount, compared, listed, meaning, written
from sim.reports.series import finish
from sim.reports.style import legend_label
from sim.reports.sweep import series_styles
from sim.reports.tables import ARROWS_NOTE, TextTable, heading
from sim.reports.time_units import time_unit
from sim.runs.reader import FORMAT, RunFolder
from sim.runs.summary import versions, write_summary
from sim.sweeps.statistics import is_share, mean_of

Runs = Mapping[str, RunFolder]
"""The runs by their names. The first is the one that the table's differences are from."""


def write_comparison(results: Sequence[RunFolder], folder: Path) -> None:
    """Writes the page, its tables and a summary into `folder`. Raises InputError if a result is no single run."""
    for result in results:
        if not result.has("episodes"):
            raise InputError(f"{result.folder}: holds no single run, so it cannot be compared with others")
    runs = dict(zip(_names(results), results, strict=True))
    describers = {name: result for result in reversed(results) for name in result.metrics}
    metrics = {name: describers[name] for result in results for name in result.metrics}
    questions = {"comparison": NO_AGREEMENT, "stress": NO_LIMIT}
    overview = Overview(
        answer=[*_ranking(runs), *_agreement(runs)],
        gaps=[gap for key, gap in questions.items() if not any(key in result.summary for result in results)],
        table=_table(runs, metrics),
        meanings={result.metric(name).title: meaning(name, result.describe(name)) for name, result in metrics.items()},
    )
    summary = {"format": FORMAT, "command": "report", "name": ", ".join(runs), "versions": versions()}
    write_summary(folder, summary | {"overview": asdict(overview)})
    render(folder, summary, overview, _figures(runs), beside=["summary.json"])


def _names(results: Sequence[RunFolder]) -> list[str]:
    """Names each run for its folder, or where two are alike, for its path and its place in the list."""
    names = [result.folder.resolve().name for result in results]
    if len(set(names)) < len(names):
        names = [str(result.folder) for result in results]
    if len(set(names)) < len(names):
        names = [f"{name} #{number}" for number, name in enumerate(names, start=1)]
    return names


def _table(runs: Runs, metrics: Runs) -> TextTable:
    """Gives a row for each run. `metrics` has, for each metric, the first run that describes it."""
    first_name, first = next(iter(runs.items()))
    headline = next(iter(metrics))
    is_one_world = len({result.summary["world"] for result in runs.values()}) == 1
    headings = [heading(result.metric(name)) if is_one_world else name for name, result in metrics.items()]
    cells = [["run", "controller", "links", "episodes", *headings, "difference"]]
    for name, result in runs.items():
        summary = result.summary
        episodes = result.episodes.reindex(columns=list(metrics))
        facts = [name, summary["controller"], link_faults(summary) or "perfect", f"{len(episodes):,}"]
        estimates = [written(mean_of(result, metric, episodes[metric])) for metric in metrics]
        difference = _obstacle(result, first, headline) or written(_difference(result, first, headline), "+")
        cells.append([*facts, *estimates, difference])
    note = [
        "Means with 95% intervals.",
        ARROWS_NOTE if is_one_world else "Each world has its own units.",
        f"The difference is that of the means of {first.metric(headline).title}, from {first_name}.",
        "Its interval pairs the episodes that both runs have under the same seed.",
    ]
    return TextTable(cells, " ".join(note), main=[1, 2, 3, 4, len(cells[0]) - 1])


def _ranking(runs: Runs) -> Iterator[str]:
    """Says which of the runs that are like the first did best, and how it stands to the next best and any expert."""
    first_name, first = next(iter(runs.items()))
    name = next(iter(first.metrics))
    metric = first.metric(name)
    alike = [run for run, result in runs.items() if not _obstacle(result, first, name)]
    alike.sort(key=lambda run: metric.sign * runs[run].metrics[name])
    experts = [run for run in alike if runs[run].summary.get("centralized")]
    best, *rivals = [run for run in alike if run not in experts] or experts
    others = {}
    if rivals:
        others[rivals[0]] = f"the next best, {rivals[0]}"
    if experts and best not in experts:
        others[experts[0]] = f"the expert, {experts[0]}"
    comparisons = []
    for run, role in others.items():
        other = f"{role}, with {amount(runs[run].metrics[name], metric)}"
        comparisons.append(compared(_difference(runs[best], runs[run], name), metric, other))
    value = amount(runs[best].metrics[name], metric)
    if comparisons:
        rank = "lowest" if metric.better == "neither" else "best"
        yield f"The run {best} has the {rank} {metric.title}, {value}: {', and '.join(comparisons)}."
    else:
        yield f"The {metric.title} of the run {best} is {value}."
    if unlike := [f"{run} ({_obstacle(result, first, name)})" for run, result in runs.items() if run not in alike]:
        yield f"No difference from {first_name} can be taken for {listed(unlike)}."


def _agreement(runs: Runs) -> Iterator[str]:
    verdicts = {name: result.summary.get("comparison", {}) for name, result in runs.items()}
    if failed := [name for name, verdict in verdicts.items() if verdict.get("agrees") is False]:
        yield f"The check against the centralized computation FAILED in {listed(failed)}."
    if passed := [name for name, verdict in verdicts.items() if verdict.get("agrees")]:
        tolerance = max(verdicts[name]["tolerance"] for name in passed)
        agrees = f"agrees with the centralized computation within {tolerance:.2g}"
        yield f"In {listed(passed)}, the distributed run {agrees}."


def _obstacle(result: RunFolder, other: RunFolder, metric: str) -> str | None:
    """Gives the reason why two runs have no difference in a metric, if there is one."""
    for key, reason in (("world", "another world"), ("steps", "another length")):
        if result.summary[key] != other.summary[key]:
            return reason
    return None if metric in result.episodes else f"no {metric}"


def _difference(result: RunFolder, other: RunFolder, metric: str) -> intervals.Estimate:
    own, others = result.episodes[metric], other.episodes[metric]
    shared = min(len(own), len(others)) if result.summary["seed"] == other.summary["seed"] else 0
    is_paired = result is not other and len(own) == len(others) == shared
    if is_paired and is_share(result, metric, pd.concat([own, others])):
        return intervals.of_share_difference(own - others)
    return intervals.of_overlapping_difference(own, others, shared)


def _figures(runs: Runs) -> canvas.Plots:
    """Draws each metric over time. Each world has figures of its own, since a cost means another thing in each."""
    timed = {name: result for name, result in runs.items() if len(result.steps) > 1}
    styles = series_styles(list(timed))
    worlds = list(dict.fromkeys(result.summary["world"] for result in timed.values()))
    for world in worlds:
        own = {name: result for name, result in timed.items() if result.summary["world"] == world}
        seconds, across = time_unit(max(len(result.steps) * result.summary["dt"] for result in own.values()))
        metrics = {name: one.metric(name) for one in own.values() for name in one.metrics if name in one.steps}
        for metric, described in metrics.items():
            figure, (axes,) = canvas.canvas()
            for name, result in own.items():
                if metric in result.steps:
                    time = result.steps.index * result.summary["dt"] / seconds
                    axes.plot(time, result.steps[metric], label=legend_label(name), markevery=0.15, **styles[name])
            finish(axes, f"{described.label} at each step", across, logarithmic=metric == "cost")
            caption = f"The {described.title} over time in the {world} world, as a mean over each run's episodes."
            yield canvas.Plot(metric if world == worlds[0] else f"{metric}-{world}", caption, figure)
