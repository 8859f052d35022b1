"""Runs independent tasks on Ray actors. A task is a function of its progress, which can be pickled."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import torch

from sim.engines.actors.runtime import local_ray
from sim.engines.actors.spawning import Actor, kill, pickled, spawn
from sim.engines.spec import EngineSpec
from sim.errors import InputError
from sim.machine import cores, free_memory
from sim.progress import Progress
from sim.scenario.memory import ACTOR_BYTES
from sim.trials.deadline import POLL_SECONDS, Deadline, ProgressFile

Task = Callable[[Progress], Any]


@dataclass(frozen=True)
class Lost:
    """Stands for the result of a task whose actor died or stalled."""

    reason: str


class TaskWorker:
    """Lives in an actor, and runs one task at a time."""

    def run(self, arguments: bytes) -> Any:
        torch.set_num_threads(1)
        task, progress = pickle.loads(arguments)
        return task(progress)


@dataclass(frozen=True, eq=False)
class Assignment:
    """Holds the task at a `place` while an actor runs it. `result` is Ray's reference to what it gives."""

    place: int
    actor: Actor
    result: Any
    deadline: Deadline


class TaskPool:
    """Starts Ray and up to `most` actors, which last until `cleanup` closes. One that dies or stalls is replaced."""

    def __init__(self, engine: EngineSpec, most: int, cleanup: ExitStack) -> None:
        self.timeout = engine.timeout
        self.count = _actor_count(engine, most)
        self.cleanup = cleanup
        self.folder = cleanup.enter_context(local_ray())
        self.free = spawn(TaskWorker, self.count, cleanup)

    def results(self, tasks: Sequence[Task]) -> Iterator[tuple[int, Any]]:
        """Yields the place of each task as it ends, with its result or with `Lost`. A task must raise nothing."""
        import ray

        waiting = list(reversed(range(len(tasks))))
        busy: list[Assignment] = []
        while waiting or busy:
            while waiting and len(busy) < self.count:
                place = waiting.pop()
                busy.append(self._assigned(place, tasks[place]))
            done, _ = ray.wait([assignment.result for assignment in busy], timeout=POLL_SECONDS)
            for assignment in list(busy):
                if assignment.result in done:
                    try:
                        result = ray.get(assignment.result)
                        self.free.append(assignment.actor)
                    except ray.exceptions.RayError:
                        result = Lost("its process died")
                elif assignment.deadline.has_passed(assignment.actor.process()):
                    result = Lost(f"no progress in {self.timeout:g} s; the limit is engine.timeout")
                    kill([assignment.actor])
                else:
                    continue
                busy.remove(assignment)
                assignment.deadline.progress.path.unlink(missing_ok=True)
                yield assignment.place, result

    def _assigned(self, place: int, task: Task) -> Assignment:
        actor = self.free.pop() if self.free else spawn(TaskWorker, 1, self.cleanup)[0]
        progress = ProgressFile(self.folder / f"progress-{id(self)}-{place}")
        result = actor.call("run", pickled((task, progress)))
        return Assignment(place, actor, result, Deadline(progress, self.timeout))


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
