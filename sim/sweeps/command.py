"""Carries out the command `sweep`."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from sim.errors import InputError, RunError
from sim.progress import Progress
from sim.runs.folder import Destination, holds_unfinished_work, staged
from sim.runs.reader import FORMAT, RunFolder, to_cells
from sim.runs.summary import scenario_files, versions, write_scenario, write_summary
from sim.scenario.loading import named_file
from sim.scenario.schema import Scenario, blamed
from sim.sweeps import workers
from sim.sweeps.combinations import LAYOUT, Combination, axes_of, combinations, sweeps_engines
from sim.sweeps.labels import described
from sim.sweeps.statistics import SweepDesign


def sweep_scenario(scenario: Scenario, destination: Destination, progress: Progress) -> None:
    """Runs each combination that has no run folder under runs/ yet, and gathers all results in one table."""
    axes = axes_of(scenario)
    labels = {key: list(values) for key, values in axes.items()}
    layout = scenario.output.model_dump(include=set(LAYOUT), exclude_none=True)
    with blamed(scenario, "output"):
        SweepDesign.of(labels, layout)
    planned = combinations(scenario, axes)
    plan = hashlib.sha256(json.dumps([(one.labels, one.name) for one in planned]).encode()).hexdigest()[:20]
    runs = Destination(destination.folder / "runs", destination.overwrite, brief=_has_brief_runs(scenario))
    if _holds_plan(destination.folder, plan):  # finishing the very same sweep again replaces nothing of value
        destination = replace(destination, overwrite=True)
    reads = {*scenario.files(), *(path for one in planned for path in one.scenario.files())}
    with staged(destination, ["results.csv", *scenario_files(scenario)], reads) as folder:
        failures = _run_missing(scenario, planned, runs, progress)
        finished = [one for one in planned if one.name not in failures]
        failed = [
            {"combination": described(one.labels), "error": failures[one.name]}
            for one in planned
            if one.name in failures
        ]
        if not finished:
            raise RunError("every run failed; the first, {combination}: {error}".format(**failed[0]))
        tables = []
        yardsticks = []
        summaries = []
        for one in finished:
            run = RunFolder(runs.folder / one.name)
            tables.append(_rows(one, run))
            summaries.append(run.summary)
            if run.summary.get("centralized"):
                yardsticks.append(one.name)
        pd.concat(tables).to_csv(folder / "results.csv", index=False)
        summary = {
            "format": FORMAT,
            "command": "sweep",
            "name": scenario.title,
            "plan": plan,
            "axes": labels,
            "layout": layout,
            "yardsticks": yardsticks,
            "failed": failed,
            "combinations": len(planned),
            **_in_common(summaries),
            "versions": versions(),
        }
        write_summary(folder, summary)
        anchored = scenario.model_copy(update={"sweep": _anchored(scenario.sweep, scenario._folder)})
        write_scenario(folder, anchored, exclude_unset=True)  # a default of one controller may be no key of another


def _in_common(summaries: list[dict[str, Any]]) -> dict[str, Any]:
    """Gathers the runs' descriptions of their metrics and their verdicts, and any world and link models they share."""
    common: dict[str, Any] = {"units": {}, "descriptions": {}}
    for summary in summaries:
        common["units"] |= summary["units"]
        common["descriptions"] |= summary.get("descriptions", {})
    for key in ("world", "link_models"):
        if all(summary[key] == summaries[0][key] for summary in summaries):
            common[key] = summaries[0][key]
    if checks := [summary["comparison"] for summary in summaries if "comparison" in summary]:
        common["agreement"] = {
            "runs": len(checks),
            "agreeing": sum(check["agrees"] for check in checks),
            "max_abs_error": max(check["max_abs_error"] for check in checks),
        }
    return common


def _has_brief_runs(scenario: Scenario) -> bool:
    """Says whether the runs keep only their metrics. With a run for each link or node, more would fill the disk."""
    sweeps_outages = any(isinstance(values, str) for values in (scenario.sweep or {}).values())
    return sweeps_outages and "record" not in scenario.output.model_fields_set


def _holds_plan(folder: Path, plan: str) -> bool:
    """Says whether the folder holds an ended sweep of these very combinations, and no unfinished work."""
    try:
        return RunFolder(folder).summary["plan"] == plan and not holds_unfinished_work(folder)
    except (InputError, KeyError):
        return False


def _run_missing(
    scenario: Scenario, planned: list[Combination], runs: Destination, progress: Progress
) -> dict[str, str]:
    """Runs the combinations that have no results yet. Gives the reason for each failure, by the combination's name."""

    def missing_of(some: Iterable[Combination]) -> list[Combination]:
        distinct = {one.name: one for one in some}
        return [one for name, one in distinct.items() if not (runs.folder / name / "summary.json").exists()]

    missing = missing_of(planned)
    preparations = missing_of(one.preparation for one in missing if one.preparation)
    left = total = len(preparations) + len(missing)
    engine = scenario.engine
    on_ray = engine.kind == "ray" or ("kind" not in engine.model_fields_set and total > 1)
    is_spread = missing and on_ray and not sweeps_engines(scenario)
    failures: dict[str, str] = {}
    progress(f"{left:,} runs to go", 0)
    with workers.spread(runs, engine, total) if is_spread else workers.in_turn(runs) as run:
        for stage in (preparations, missing):
            for one in stage:
                if one.preparation and one.preparation.name in failures:
                    failures[one.name] = failures[one.preparation.name]
            for combination, failure in run([one for one in stage if one.name not in failures]):
                if failure is not None:
                    failures[combination.name] = failure
                left -= 1
                progress(f"{left:,} runs to go", 1 - left / total)
    return failures


def _anchored(value: Any, folder: Path) -> Any:
    """Makes each file that a value names absolute, so that the sweep can be repeated from its own folder."""
    if isinstance(value, dict):
        return {key: _anchored(item, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [_anchored(item, folder) for item in value]
    names_file = isinstance(value, str) and "." in value and os.path.isfile(folder / named_file(value))  # noqa: PTH113
    return str(folder / value) if names_file else value


def _rows(combination: Combination, run: RunFolder) -> pd.DataFrame:
    """Gives a run's rows of results.csv: one for each episode, with the combination's labels."""
    labels = dict(zip(combination.labels, to_cells(list(combination.labels.values())), strict=True))
    rows = run.episodes.reset_index().assign(**labels, run=combination.name)
    return rows[[*labels, "episode", *run.episodes, "run"]]
