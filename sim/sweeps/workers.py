"""Runs a sweep's combinations: in this process, or spread over Ray actors."""

import pickle
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import torch

from sim.engines.actors.runtime import cores, local_ray
from sim.engines.actors.spawning import pickled, spawn
from sim.errors import RunError, SimError
from sim.progress import quiet
from sim.runs.fingerprint import fingerprint
from sim.runs.folder import Destination, staged
from sim.runs.running import run_files, write_run
from sim.runs.summary import write_summary
from sim.scenario.build import build
from sim.sweeps.combinations import Combination
from sim.training.command import train_scenario

Finished = Generator[tuple[Combination, str | None]]
"""Yields each combination as it ends, with the reason if it failed."""


def run_one(combination: Combination, runs: Destination) -> str | None:
    """Runs a combination into a folder of its own within `runs`. Returns the reason if it fails."""
    scenario = combination.scenario
    destination = replace(runs, folder=runs.folder / combination.name)
    try:
        if scenario.train and scenario.train.per_combination and scenario.controller.trainable:
            train_scenario(scenario, destination, quiet)
        else:
            _run(combination, destination)
    except Exception as error:  # one run's failure must not cost the others
        return str(error) if isinstance(error, SimError) else f"{type(error).__name__}: {error}"
    return None


def _run(combination: Combination, destination: Destination) -> None:
    scenario = combination.scenario
    job = build(scenario)
    compare = job.world.reports_outputs
    with staged(destination, run_files(scenario, job, compare, with_expert=False), scenario.files()) as folder:
        summary = write_run(folder, scenario, job, quiet, compare=compare, with_expert=False, brief=destination.brief)
        if fingerprint(scenario) != combination.name:
            raise RunError("an input file changed while the sweep went on")
        write_summary(folder, summary)


class SweepWorker:
    """Lives in an actor, and runs one combination at a time."""

    def run(self, combination: bytes, runs: Destination) -> str | None:
        """Runs a pickled combination. Returns the reason if it fails."""
        torch.set_num_threads(1)
        return run_one(pickle.loads(combination), runs)


def in_turn(combinations: Sequence[Combination], runs: Destination) -> Finished:
    """Runs the combinations one after another, in this process."""
    return ((combination, run_one(combination, runs)) for combination in combinations)


def spread(combinations: Sequence[Combination], runs: Destination, actors: int | None) -> Finished:
    """Runs the combinations on actors. Each takes the next when it is free, and one that dies is replaced."""
    with local_ray(), ExitStack() as cleanup:
        import ray

        runs = replace(runs, folder=runs.folder.resolve())  # an actor has a working folder of its own
        waiting = list(reversed(combinations))
        busy: dict[Any, tuple[Any, Combination]] = {}
        free = spawn(SweepWorker, min(len(waiting), actors or cores()), cleanup)
        while waiting or busy:
            while waiting and free:
                actor = free.pop()
                combination = waiting.pop()
                busy[actor.call.remote("run", pickled(combination), runs)] = actor, combination
            (done,), _ = ray.wait(list(busy))
            actor, combination = busy.pop(done)
            try:
                failure = ray.get(done)
            except ray.exceptions.RayError:
                failure = "its process died"
                (actor,) = spawn(SweepWorker, 1, cleanup)
            free.append(actor)
            yield combination, failure
