"""The commands `run` and `compare`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sim.engines.job import Job, Selection
from sim.errors import InputError
from sim.progress import Progress
from sim.runs import sinks
from sim.runs.checkpoint import CheckpointFile
from sim.runs.comparison import Comparison, expert_job
from sim.runs.drawings import has_drawings
from sim.runs.execute import Outcome, execute
from sim.runs.fingerprint import fingerprint
from sim.runs.folder import CHECKPOINT, Destination, staged
from sim.runs.incidents import has_incidents, write_incidents
from sim.runs.reader import INCIDENTS
from sim.runs.references import REFERENCES, write_references
from sim.runs.summary import scenario_files, summarize, write_scenario, write_summary
from sim.scenario.build import build
from sim.scenario.loading import load
from sim.scenario.schema import OutputSpec, Scenario


def run_scenario(scenario: Scenario, destination: Destination, progress: Progress, compare: bool = False) -> None:
    job = build(scenario)
    with_expert = compare or bool(destination.report_files)
    writes = run_files(scenario, job, compare, with_expert)
    with staged(destination, writes, scenario.files(), resumes=True) as stage:
        plan = f"{job.blocks} {job.batch_size} {job.chunk_steps()}"
        checkpoint = CheckpointFile(stage / CHECKPOINT, f"{compare} {plan} {fingerprint(scenario)}")
        checkpoint.load()  # refuses other work before any of its files is touched
        summary = write_run(
            stage, scenario, job, progress, compare=compare, with_expert=with_expert, checkpoint=checkpoint
        )
        write_summary(stage, summary)


def whole_in_this_process(scenario: Scenario) -> Scenario:
    """Gives the scenario off Ray, for a command that spreads whole runs over the actors."""
    return load(scenario, {"engine": "local"}) if scenario.engine.kind == "ray" else scenario


def run_files(scenario: Scenario, job: Job, compare: bool, with_expert: bool) -> list[str]:
    """The names, or glob patterns, of the files that `write_run` writes."""
    optional = {
        "outputs.csv": job.world.reports_outputs,
        "messages.csv": scenario.output.messages,
        "comparison.csv": compare or (with_expert and "expert" in scenario.world.controllers),
        REFERENCES: compare or (with_expert and "expert" in scenario.world.controllers),
        "record/shared-*.npz": bool(job.world.shared),
        "record/drawings-*.json": has_drawings(job),
        "record/labels.json": job.world.graph is not None,
        "record/links.npy": job.world.graph is not None,
        "record/positions.npy": job.world.graph is not None,
        INCIDENTS: has_incidents(job),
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
    checkpoint: CheckpointFile | None = None,
    brief: bool = False,
) -> dict[str, Any]:
    """Runs the job and writes its tables. Gives its summary. A `brief` run writes no outputs and no scenario."""
    output, world = scenario.output, job.world
    record = job.states
    job = _streaming(job, output, compare)
    recorder = sinks.Recorder(folder, job, record)
    writers: list[sinks.Sink] = [recorder]
    if world.reports_outputs and not brief:
        writers.append(sinks.Outputs(folder / "outputs.csv", job))
    if output.messages:
        writers.append(sinks.MessageLog(folder / "messages.csv", job))
    if output.components:
        writers.append(components := sinks.Components(job))
    if compare:
        writers.append(comparison := Comparison(job))
    outcome = execute(job, writers, progress, task=f"{job.engine.kind} engine", checkpoint_file=checkpoint)
    if output.components:
        outcome.steps["components"] = components.mean

    summary = summarize("compare" if compare else "run", scenario, job, outcome)
    if recorder.is_full:
        summary["recorded_messages_a_round"] = record.messages
    has_expert = "expert" in scenario.world.controllers
    has_cost = "cost" in outcome.steps and "cost" in outcome.episodes
    others: dict[str, Outcome] = {}
    if compare and has_cost and (has_expert or world.steps > 1):
        others = comparison.closed_loops(progress)
    if with_expert and has_expert and has_cost:
        try:
            expert = None if job.program.centralized else expert_job(scenario, world)
        except InputError as refusal:  # an expert may have a size limit that the run itself has not
            summary["no_expert"] = str(refusal).removeprefix(f"{scenario.source}: controller: ")
        else:
            others["expert"] = outcome if expert is None else execute(expert, progress=progress, task="expert")
            summary["expert"] = others["expert"].metrics
    beside = pd.DataFrame({f"{name}_cost": other.steps["cost"] for name, other in others.items()})
    if compare:
        summary["comparison"] = comparison.verdict(progress)
        beside = comparison.steps().join(beside)
        if others:
            costs = {"distributed": outcome} | others
            summary["comparison"]["cost"] = {name: other.metrics["cost"] for name, other in costs.items()}
        if world.reports_outputs:
            outcome.episodes["deviation"] = np.sqrt(comparison.perfect.squares)

    if not beside.empty:
        beside.to_csv(folder / "comparison.csv", index_label="step")
    write_references(folder, others)
    outcome.episodes.to_csv(folder / "episodes.csv")
    outcome.steps.to_csv(folder / "steps.csv")
    if has_incidents(job) and not brief:
        write_incidents(folder, job, record)
    if not brief:
        controller = scenario.controller.filled(job.program, world)
        write_scenario(folder, scenario.model_copy(update={"controller": controller}))
    return summary


def _streaming(job: Job, output: OutputSpec, compare: bool) -> Job:
    """Makes the job's chunks bring back all the states and messages that the run's files need, beyond its record."""
    everything = Selection(range(job.world.steps))
    states = job.states
    if compare:
        states = everything
    elif job.world.reports_outputs:
        states = replace(everything, episodes=None if states.episodes is None else np.append(states.episodes, 0))
    return replace(job, states=states, fates=everything if output.messages or output.components else job.fates)
