"""The commands `run` and `compare`."""

import shutil
import tempfile
import weakref
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sim.engines.job import Job
from sim.engines.selection import Selection
from sim.errors import InputError
from sim.progress import Progress
from sim.runs import sinks
from sim.runs.build import build
from sim.runs.checkpoint import Checkpoint
from sim.runs.comparison import Comparison, expert_job
from sim.runs.execute import Outcome, execute
from sim.runs.fingerprint import fingerprint
from sim.runs.folder import CHECKPOINT, clear, require_inputs_kept, staged
from sim.runs.result import Result
from sim.runs.summary import summarize, write_scenario, write_summary
from sim.scenario.schema import Scenario


def run_scenario(scenario: Scenario, out: Path | None, overwrite: bool, progress: Progress, compare: bool) -> Result:
    """With no `out`, the folder is a temporary one that lasts as long as the result, and has no report."""
    report = scenario.output.report and out is not None
    job = build(scenario)

    def fill(folder: Path) -> None:
        checkpoint = checkpoint_in(folder, f"{compare} {job.blocks} {fingerprint(scenario)}", overwrite)
        write_summary(folder, write_run(folder, scenario, job, progress, compare, compare or report, checkpoint))
        if report:
            write_report(folder, progress)

    return into_folder(scenario, out, overwrite, fill)


def into_folder(scenario: Scenario, out: Path | None, overwrite: bool, fill: Callable[[Path], None]) -> Result:
    folder = Path(tempfile.mkdtemp(prefix="gnn-sim-")) if out is None else out
    require_inputs_kept(folder, scenario.files())
    try:
        with staged(folder, overwrite) as stage:
            fill(stage)
    except BaseException:
        if out is None:
            shutil.rmtree(folder)
        raise
    result = Result(folder)
    if out is None:
        weakref.finalize(result, shutil.rmtree, folder, ignore_errors=True)
    return result


def checkpoint_in(stage: Path, fingerprint: str, overwrite: bool) -> Checkpoint:
    """Unfinished work of another kind is dropped only with `overwrite`."""
    checkpoint = Checkpoint(stage / CHECKPOINT, fingerprint)
    try:
        checkpoint.load()
    except InputError:
        if not overwrite:
            raise
        clear(stage)
    return checkpoint


def write_report(folder: Path, progress: Progress) -> None:
    from sim.reports.page import write_page

    progress("report", 0)
    write_page(Result(folder))
    progress("report", 1)


def write_run(
    folder: Path,
    scenario: Scenario,
    job: Job,
    progress: Progress,
    compare: bool,
    with_expert: bool,
    checkpoint: Checkpoint | None = None,
) -> dict[str, Any]:
    """Run the job and write its tables. Returns its summary."""
    output, world, record = scenario.output, job.world, job.states
    everything = Selection(range(world.steps))
    first = everything if record.episodes is None else replace(everything, episodes=np.append(record.episodes, 0))
    states = everything if compare else first if world.reports_outputs else record
    job = replace(job, states=states, fates=everything if output.messages or output.components else record)

    writers: list[sinks.Sink] = [sinks.Recorder(folder, job, record)]
    if world.reports_outputs:
        writers.append(sinks.Outputs(folder, job))
    if output.messages:
        writers.append(sinks.MessageLog(folder, job, [model.name for model in scenario.links]))
    if output.components:
        writers.append(components := sinks.Components(job))
    if compare:
        writers.append(comparison := Comparison(job))
    outcome = execute(job, writers, progress, f"{job.engine.kind} engine", checkpoint)
    if output.components:
        outcome.steps["components"] = components.mean

    summary = summarize("compare" if compare else "run", scenario, job, outcome)
    others: dict[str, Outcome] = {}
    if "expert" in scenario.world.controllers:
        others = comparison.closed_loops(progress) if compare else {}
        if with_expert:
            try:
                expert = None if job.program.centralized else expert_job(scenario, world)
            except InputError as refusal:  # an expert may have a size limit that the run itself has not
                summary["no_expert"] = str(refusal).removeprefix(f"{scenario.source}: controller: ")
            else:
                others["expert"] = outcome if expert is None else execute(expert, progress=progress, task="expert")
                summary["expert"] = others["expert"].metrics
    beside = pd.DataFrame({f"{name}_cost": other.steps["cost"] for name, other in others.items()})
    if compare:
        summary["comparison"], beside = comparison.summary(), comparison.steps().join(beside)
        if others:
            costs = {"distributed": outcome} | others
            summary["comparison"]["cost"] = {name: other.metrics["cost"] for name, other in costs.items()}
    if compare and world.reports_outputs:
        outcome.episodes["deviation"] = np.sqrt(comparison.perfect.squares)
    if not beside.empty:
        beside.to_csv(folder / "comparison.csv", index_label="step")
    outcome.episodes.to_csv(folder / "episodes.csv")
    outcome.steps.to_csv(folder / "steps.csv")
    write_scenario(folder, scenario.model_copy(update={"controller": scenario.controller.filled(job.program, world)}))
    return summary
