"""Starts Ray and some actors before this process imports torch, so that all of them import it at the same time.

Nothing here may import torch itself.
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from sim.engines.actors.runtime import local_ray
from sim.engines.actors.spawning import Actor, kill, spawn
from sim.engines.spec import EngineSpec
from sim.machine import cores

WORKER = "sim.engines.actors.pool:ActorWorker"

_waiting: list[Actor] = []


@contextmanager
def head_start(engine: EngineSpec) -> Iterator[None]:
    """Has actors waiting for the run that is made within. It does nothing where that would save no time."""
    with ExitStack() as cleanup:
        if engine.kind == "ray" and engine.address is None and "torch" not in sys.modules:
            cleanup.enter_context(local_ray())
            count = min(engine.actors, cores()) if isinstance(engine.actors, int) else cores()
            cleanup.callback(_waiting.clear)
            _waiting.extend(spawn(WORKER, count, cleanup))
            for actor in _waiting:
                actor.call("load")
        yield


def actors_for(count: int, cleanup: ExitStack, anywhere: bool) -> list[Actor]:
    """Gives actors as `spawn` does, and first those that have had a head start."""
    ready = _waiting[:count]
    _waiting.clear()
    cleanup.callback(kill, ready)
    return ready + spawn(WORKER, count - len(ready), cleanup, anywhere)
