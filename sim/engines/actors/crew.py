"""The actors of one attempt at a job."""

from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np

from sim.engines.actors.host import Host
from sim.engines.actors.spawning import parcel, spawn
from sim.engines.blocks.block import processes, rehearse
from sim.engines.blocks.wire import Keys
from sim.engines.bookmark import Bookmark
from sim.engines.chunk import Chunk
from sim.engines.job import Job
from sim.errors import RunError, SimError

START_SECONDS = 600.0
AHEAD = 3  # the chunks that an actor may compute before the driver has taken the first of them


class ActorDiedError(RunError):
    """A real process was lost. This has nothing to do with the link model `crash`."""


class Crew:
    """Started, wired to each other and ready when it has been made. Killed when `cleanup` closes."""

    def __init__(self, job: Job, cleanup: ExitStack) -> None:
        import ray

        self.job, on_cluster = job, job.engine.address is not None
        self.actors = spawn(Host, processes(job), cleanup, anywhere=on_cluster)
        rehearse(job)  # while they import, so that they find the kernels compiled
        pickled, keys, patience = ray.put(parcel(job)), Keys.fresh(on_cluster), max(START_SECONDS, job.engine.timeout)
        opening = [actor.call.remote("open", pickled, block, keys) for block, actor in enumerate(self.actors)]
        self._results(self._ask("meet", self._results(opening, patience)), patience)
        self.owner: np.ndarray | None = None

    def run(self, owner: np.ndarray, bookmark: Bookmark, count: int) -> Iterator[Chunk]:
        """The next `count` chunks. Blocks that already stand at the bookmark with these nodes just go on."""
        timeout, plant = self.job.engine.timeout, self.job.blocks if len(self.actors) > self.job.blocks else None
        if self.owner is None or not np.array_equal(owner, self.owner):
            parts = (bookmark.part(owner, block, plant) for block in range(len(self.actors)))
            self._results([a.call.remote("begin", owner, p) for a, p in zip(self.actors, parts, strict=True)], timeout)
            self.owner = owner
        asked = deque(self._ask("advance") for _ in range(min(AHEAD, count)))
        for left in reversed(range(count)):
            chunk = Chunk.merged(self._results(asked.popleft(), timeout))
            if len(asked) < left:
                asked.append(self._ask("advance"))
            yield chunk

    def _ask(self, method: str, *arguments: Any) -> list[Any]:
        return [actor.call.remote(method, *arguments) for actor in self.actors]

    @staticmethod
    def _results(calls: list[Any], seconds: float) -> list[Any]:
        """Each actor's result. The first failure ends the wait, since its neighbours would wait for ever."""
        import ray

        results, waiting = {}, calls
        while waiting:
            done, waiting = ray.wait(waiting, timeout=seconds)
            if not done:
                silent = ", ".join(str(calls.index(call)) for call in waiting[:10])
                raise RunError(f"no answer from actor {silent} in {seconds:g} s; the limit is engine.timeout")
            try:
                results[done[0]] = ray.get(done[0])
            except ray.exceptions.RayTaskError as error:
                if isinstance(error.cause, SimError):
                    raise error.cause from None
                raise RunError(f"actor {calls.index(done[0])} failed: {error}") from None
            except ray.exceptions.RayError as error:
                raise ActorDiedError(f"actor {calls.index(done[0])} died: {error}") from None
        return [results[call] for call in calls]
