"""Starts the actors, watches them and collects their chunks. It relays nothing, and holds no barrier between rounds."""

import secrets
import sys
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from sim.engines.actors.runtime import local_ray
from sim.engines.blocks.block import processes, rehearse
from sim.engines.blocks.placement import partition
from sim.engines.chunk import Chunk
from sim.engines.job import Job
from sim.errors import RunError, SimError

START_SECONDS = 600.0
AHEAD = 3  # the chunks that an actor may compute before the driver has taken the first of them


@contextmanager
def on_ray(job: Job) -> Iterator[Generator[Chunk]]:
    with local_ray(), ExitStack() as cleanup:
        import ray

        actors = _spawn(processes(job), cleanup)
        rehearse(job)  # while they import, so that they find the kernels compiled
        parcel, key = ray.put(ray.cloudpickle.dumps((job, partition(job)))), secrets.token_bytes(16)
        patience = max(START_SECONDS, job.engine.timeout)
        addresses = _results([actor.call.remote("open", parcel, k, key) for k, actor in enumerate(actors)], patience)
        _results([actor.call.remote("meet", addresses) for actor in actors], patience)
        yield cleanup.enter_context(closing(_collect(actors, job)))


def _spawn(count: int, cleanup: ExitStack) -> list[Any]:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    class Actor:
        """Defined here so that it travels by value, and can mend the path before it imports anything of ours.

        Ray puts the working folder first, where a user's own sim.py or agents.py would shadow our packages.
        """

        def __init__(self, path: list[str]) -> None:
            import sys

            sys.path[:] = path
            from sim.engines.actors.host import Host

            self.host = Host()

        def call(self, method: str, *arguments: Any) -> Any:
            return getattr(self.host, method)(*arguments)

    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    remote = ray.remote(num_cpus=0, scheduling_strategy=here)(Actor)
    actors = [remote.remote(sys.path) for _ in range(count)]
    for actor in actors:
        cleanup.callback(ray.kill, actor)
    return actors


def _collect(actors: list[Any], job: Job) -> Generator[Chunk]:
    asked: deque[list[Any]] = deque()
    for _ in ((batch, span) for batch in job.batches() for span in job.spans()):
        asked.append([actor.call.remote("advance") for actor in actors])
        if len(asked) == AHEAD:
            yield Chunk.merged(_results(asked.popleft(), job.engine.timeout))
    while asked:
        yield Chunk.merged(_results(asked.popleft(), job.engine.timeout))


def _results(calls: list[Any], seconds: float) -> list[Any]:
    """The result of each actor's call. The first failure ends the wait, since its neighbours would wait for ever."""
    import ray

    results, waiting = {}, calls
    while waiting:
        done, waiting = ray.wait(waiting, timeout=seconds)
        if not done:
            silent = ", ".join(str(calls.index(call)) for call in waiting[:10])
            raise RunError(f"no answer from actor {silent} in {seconds:g} s; the limit is engine.timeout")
        try:
            results[done[0]] = ray.get(done[0])
        except ray.exceptions.RayError as error:
            if isinstance(cause := getattr(error, "cause", None), SimError):
                raise cause from None
            raise RunError(f"actor {calls.index(done[0])} failed: {error}") from None
    return [results[call] for call in calls]
