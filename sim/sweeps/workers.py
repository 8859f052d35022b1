"""Runs a sweep's combinations: in this process, or spread over Ray actors."""

import pickle
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import torch

from sim.engines.actors.runtime import local_ray
from sim.engines.actors.spawning import Actor, kill, pickled, spawn
from sim.engines.spec import EngineSpec
from sim.errors import InputError, RunError, SimError
from sim.machine import cores, free_memory
from sim.progress import Progress, quiet
from sim.runs.fingerprint import fingerprint
from sim.runs.folder import Destination, staged
from sim.runs.running import run_files, write_run
from sim.runs.summary import write_summary
from sim.scenario.build import build
from sim.scenario.memory import ACTOR_BYTES
from sim.sweeps.combinations import Combination
from sim.sweeps.deadline import POLL_SECONDS, Deadline, ProgressFile
from sim.torch_state import own_torch_state
from sim.training.command import train_scenario

Finished = Generator[tuple[Combination, str | None]]
"""Yields each combination as it ends, with the reason if it failed."""


@own_torch_state()
def run_one(combination: Combination, runs: Destination, progress: Progress = quiet) -> str | None:
    """Runs a combination into a folder of its own within `runs`. Returns the reason if it fails."""
    scenario = combination.scenario
    destination = replace(runs, folder=runs.folder / combination.name)
    try:
        if scenario.train and scenario.train.per_combination and scenario.controller.trainable:
            train_scenario(scenario, destination, progress)
        else:
            _run(combination, destination, progress)
    except Exception as error:  # one run's failure must not cost the others
        return str(error) if isinstance(error, SimError) else f"{type(error).__name__}: {error}"
    return None


def _run(combination: Combination, destination: Destination, progress: Progress) -> None:
    scenario = combination.scenario
    job = build(scenario)
    compare = job.world.reports_outputs
    with staged(destination, run_files(scenario, job, compare, with_expert=False), scenario.files()) as folder:
        summary = write_run(
            folder, scenario, job, progress, compare=compare, with_expert=False, brief=destination.brief
        )
        if fingerprint(scenario) != combination.name:
            raise RunError("an input file changed while the sweep went on")
        write_summary(folder, summary)


class SweepWorker:
    """Lives in an actor, and runs one combination at a time."""

    def run(self, arguments: bytes) -> str | None:
        """Calls `run_one` with its pickled arguments. Returns the reason if it fails."""
        torch.set_num_threads(1)
        return run_one(*pickle.loads(arguments))


def in_turn(combinations: Sequence[Combination], runs: Destination) -> Finished:
    """Runs the combinations one after another, in this process."""
    return ((combination, run_one(combination, runs)) for combination in combinations)


@dataclass(frozen=True, eq=False)
class Assignment:
    """Holds a combination while an actor runs it. `result` is Ray's reference to the reason for its failure."""

    combination: Combination
    actor: Actor
    result: Any
    deadline: Deadline


def spread(combinations: Sequence[Combination], runs: Destination, engine: EngineSpec) -> Finished:
    """Runs the combinations on actors. Each takes the next when it is free, and one that dies or stalls is replaced."""
    count = _actor_count(engine, len(combinations))
    with local_ray() as folder, ExitStack() as cleanup:
        import ray

        runs = replace(runs, folder=runs.folder.resolve())  # an actor has a working folder of its own
        waiting = list(reversed(combinations))
        busy: list[Assignment] = []
        free = spawn(SweepWorker, count, cleanup)
        while waiting or busy:
            while waiting and len(busy) < count:
                actor = free.pop() if free else spawn(SweepWorker, 1, cleanup)[0]
                combination = waiting.pop()
                progress = ProgressFile(folder / combination.name)
                result = actor.call("run", pickled((combination, runs, progress)))
                busy.append(Assignment(combination, actor, result, Deadline(progress, engine.timeout)))
            done, _ = ray.wait([assignment.result for assignment in busy], timeout=POLL_SECONDS)
            for assignment in list(busy):
                if assignment.result in done:
                    try:
                        failure = ray.get(assignment.result)
                        free.append(assignment.actor)
                    except ray.exceptions.RayError:
                        failure = "its process died"
                elif assignment.deadline.has_passed(assignment.actor.process()):
                    failure = f"no progress in {engine.timeout:g} s; the limit is engine.timeout"
                    kill([assignment.actor])
                else:
                    continue
                busy.remove(assignment)
                assignment.deadline.progress.path.unlink(missing_ok=True)
                yield assignment.combination, failure


def _actor_count(engine: EngineSpec, runs: int) -> int:
    """Gives the number of actors that was asked for, or else one for each core, as far as they fit in the memory."""
    free = free_memory()
    fit = max(1, int(free / ACTOR_BYTES))
    if not isinstance(engine.actors, int):
        return min(runs, cores(), fit)
    count = min(runs, engine.actors)
    if count > fit:
        need = f"{count:,} actors would take about {count * ACTOR_BYTES / 1e9:,.1f} GB of memory"
        raise InputError(f"engine.actors: {need}, and {free / 1e9:.1f} GB is free; {fit} would fit")
    return count
