"""The command `sweep`."""

import hashlib
import json
import os
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from sim.errors import InputError, RunError
from sim.progress import Progress
from sim.runs.folder import Destination, resumable, staged
from sim.runs.reader import FORMAT, RunFolder, to_cells
from sim.runs.summary import scenario_files, versions, write_scenario, write_summary
from sim.scenario.loading import named_file
from sim.scenario.schema import Scenario
from sim.sweeps import workers
from sim.sweeps.combinations import Combination, axes_of, combinations, described, sweeps_engines


def sweep_scenario(scenario: Scenario, destination: Destination, progress: Progress) -> None:
    """Each combination gets a run folder under runs/, and is not run again while that stands."""
    axes = axes_of(scenario)
    planned = combinations(scenario, axes)
    plan = hashlib.sha256(json.dumps([(one.labels, one.name) for one in planned]).encode()).hexdigest()[:20]
    runs = Destination(destination.folder / "runs", destination.overwrite)
    with suppress(InputError, KeyError):  # finishing the very same sweep again replaces nothing of value
        if RunFolder(destination.folder).summary["plan"] == plan and not resumable(destination.folder):
            destination = replace(destination, overwrite=True)
    reads = {*scenario.files(), *(path for one in planned for path in one.scenario.files())}
    with staged(destination, ["results.csv", *scenario_files(scenario)], reads) as folder:
        failures = _run_missing(scenario, planned, runs, progress)
        tables = [_rows(one, RunFolder(runs.folder / one.name)) for one in planned if one.name not in failures]
        unlucky = [one for one in planned if one.name in failures]
        failed = [{"combination": described(one.labels), "error": failures[one.name]} for one in unlucky]
        if not tables:
            raise RunError("every run failed; the first, {combination}: {error}".format(**failed[0]))
        pd.concat(tables).to_csv(folder / "results.csv", index=False)
        summary = {"format": FORMAT, "command": "sweep", "name": scenario.source.stem, "plan": plan}
        summary |= {"axes": {key: list(values) for key, values in axes.items()}, "failed": failed}
        units = RunFolder(runs.folder / tables[0]["run"].iloc[0]).summary["units"]
        write_summary(folder, summary | {"combinations": len(planned), "units": units, "versions": versions()})
        anchored = scenario.model_copy(update={"sweep": _anchored(scenario.sweep, scenario._folder)})
        write_scenario(folder, anchored, exclude_unset=True)  # a default of one controller may be no key of another


def _run_missing(
    scenario: Scenario, planned: list[Combination], runs: Destination, progress: Progress
) -> dict[str, str]:
    """The reason for each failure, by the combination's name."""
    missing = list(
        {one.name: one for one in planned if not (runs.folder / one.name / "summary.json").exists()}.values()
    )
    engine, failures = scenario.engine, {}
    on_ray = engine.kind == "ray" or ("kind" not in engine.model_fields_set and len(missing) > 1)
    if missing and on_ray and not sweeps_engines(scenario):
        finished = workers.spread(missing, runs, engine.actors if isinstance(engine.actors, int) else None)
    else:
        finished = workers.in_turn(missing, runs)
    progress(f"{len(missing):,} runs to go", 0)
    with closing(finished):
        for done, (combination, failure) in enumerate(finished, start=1):
            if failure is not None:
                failures[combination.name] = failure
            progress(f"{len(missing) - done:,} runs to go", done / len(missing))
    return failures


def _anchored(value: Any, folder: Path) -> Any:
    """With each file that it names made absolute, so that the sweep can be repeated from its own folder."""
    if isinstance(value, dict):
        return {key: _anchored(item, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [_anchored(item, folder) for item in value]
    names_file = isinstance(value, str) and "." in value and os.path.isfile(folder / named_file(value))  # noqa: PTH113
    return str(folder / value) if names_file else value


def _rows(combination: Combination, run: RunFolder) -> pd.DataFrame:
    labels = dict(zip(combination.labels, to_cells(list(combination.labels.values())), strict=True))
    rows = run.episodes.reset_index().assign(**labels, run=combination.name)
    return rows[[*labels, "episode", *run.episodes, "run"]]
