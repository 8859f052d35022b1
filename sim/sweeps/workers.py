"""Runs a sweep's combinations: in this process, or spread over Ray actors."""

import pickle
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch

from sim.engines.actors.runtime import cores, local_ray
from sim.engines.actors.spawning import parcel, spawn
from sim.errors import RunError, SimError
from sim.progress import quiet
from sim.runs.build import build
from sim.runs.fingerprint import fingerprint
from sim.runs.running import into_folder, write_run
from sim.runs.summary import write_summary
from sim.sweeps.combinations import Combination
from sim.training.command import train_scenario

Finished = Generator[tuple[Combination, str | None]]
"""Each combination as it ends, with the reason if it failed."""


def run_one(combination: Combination, runs: Path) -> str | None:
    scenario, out = combination.scenario, runs / combination.name

    def fill(folder: Path) -> None:
        job = build(scenario)
        summary = write_run(folder, scenario, job, quiet, compare=job.world.reports_outputs, with_expert=False)
        if fingerprint(scenario) != combination.name:
            raise RunError("an input file changed while the sweep went on")
        write_summary(folder, summary)

    try:
        if scenario.train and scenario.train.per_combination and scenario.controller.trainable:
            train_scenario(scenario, out, True, quiet)
        else:
            into_folder(scenario, out, True, fill)
    except Exception as error:  # one run's failure must not cost the others
        return str(error) if isinstance(error, SimError) else f"{type(error).__name__}: {error}"
    return None


class Worker:
    def run(self, combination: bytes, runs: Path) -> str | None:
        torch.set_num_threads(1)
        return run_one(pickle.loads(combination), runs)


def in_turn(combinations: Sequence[Combination], runs: Path) -> Finished:
    return ((combination, run_one(combination, runs)) for combination in combinations)


def spread(combinations: Sequence[Combination], runs: Path, actors: int | None) -> Finished:
    """Each actor takes the next combination when it is free. One that dies is replaced."""
    with local_ray(), ExitStack() as cleanup:
        import ray

        waiting, busy = list(reversed(combinations)), dict[Any, tuple[Any, Combination]]()
        free = spawn(Worker, min(len(waiting), actors or cores()), cleanup)
        while waiting or busy:
            while waiting and free:
                actor, combination = free.pop(), waiting.pop()
                busy[actor.call.remote("run", parcel(combination), runs.resolve())] = actor, combination
            (done,), _ = ray.wait(list(busy))
            actor, combination = busy.pop(done)
            try:
                failure = ray.get(done)
            except ray.exceptions.RayError:
                failure, (actor,) = "its process died", spawn(Worker, 1, cleanup)
            free.append(actor)
            yield combination, failure
