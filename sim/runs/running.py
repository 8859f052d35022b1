"""The commands `run` and `compare`."""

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
from sim.runs.checkpoint import Checkpoint
from sim.runs.comparison import Comparison, expert_job
from sim.runs.execute import Outcome, execute
from sim.runs.fingerprint import fingerprint
from sim.runs.folder import CHECKPOINT, Destination, staged
from sim.runs.summary import scenario_files, summarize, write_scenario, write_summary
from sim.scenario.build import build
from sim.scenario.schema import Scenario


def run_scenario(scenario: Scenario, destination: Destination, progress: Progress, compare: bool = False) -> None:
    job, with_expert = build(scenario), compare or bool(destination.report_files)
    writes = run_files(scenario, job, compare, with_expert)
    with staged(destination, writes, scenario.files(), resumes=True) as stage:
        checkpoint = Checkpoint(stage / CHECKPOINT, f"{compare} {job.blocks} {fingerprint(scenario)}")
        checkpoint.load()  # refuses other work before any of its files is touched
        write_summary(stage, write_run(stage, scenario, job, progress, compare, with_expert, checkpoint))


def run_files(scenario: Scenario, job: Job, compare: bool, with_expert: bool) -> list[str]:
    """The names, or glob patterns, of the files that `write_run` writes."""
    optional = {
        "outputs.csv": job.world.reports_outputs,
        "messages.csv": scenario.output.messages,
        "comparison.csv": compare or (with_expert and "expert" in scenario.world.controllers),
        "record/labels.json": job.world.graph is not None,
        "record/positions.npy": job.world.graph is not None,
    }
    always = ["episodes.csv", "steps.csv", "record/states-*.npz", "record/fates-*.npz", *scenario_files(scenario)]
    return always + [name for name, written in optional.items() if written]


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
