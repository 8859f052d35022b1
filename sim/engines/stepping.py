"""The loop that every engine runs."""

import time
from collections.abc import Callable, Generator
from itertools import islice
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from gnn.inbox import Fields
from sim.engines.bookmark import Bookmark
from sim.engines.chunk import Chunk, Snapshot, Table
from sim.engines.job import Job
from sim.engines.nodes import Nodes


class Physics(Protocol):
    """A block's own `Plant`, or its line to the plant of a coupled world."""

    def sense(self, step: int) -> tuple[Fields, Tensor | None]: ...

    def act(self, step: int, action: Tensor, gaps: np.ndarray | None) -> None: ...

    def flush(self, steps: range) -> tuple[dict[str, Any], Table]: ...

    def save(self) -> Snapshot: ...

    def restore(self, bookmark: Bookmark) -> None: ...


class Part(Protocol):
    """What one process does for one batch of episodes."""

    def run(self, episodes: range, steps: range) -> Chunk: ...

    def save(self) -> Snapshot: ...

    def restore(self, bookmark: Bookmark) -> None: ...


class Block:
    """Some nodes, and their physics."""

    def __init__(self, nodes: Nodes, physics: Physics) -> None:
        self.nodes, self.physics = nodes, physics

    def run(self, episodes: range, steps: range) -> Chunk:
        nodes, physics, medium = self.nodes, self.physics, self.nodes.medium
        for step in steps:
            physics.act(step, nodes.step(step, *physics.sense(step)), medium.links.gaps)
        (partials, states), (counts, fates) = physics.flush(steps), medium.ledger.flush(steps)
        return Chunk(episodes, steps, [partials], counts, states, fates, medium.round)

    def save(self) -> Snapshot:
        return self.physics.save() | self.nodes.save() | self.nodes.medium.save()

    def restore(self, bookmark: Bookmark) -> None:
        for holder in (self.physics, self.nodes, self.nodes.medium):
            holder.restore(bookmark)


def chunks(job: Job, begin: Callable[[range], Part], bookmark: Bookmark) -> Generator[Chunk]:
    """From the bookmark on, run each batch of episodes in the part that `begin` makes for it."""
    for number, (episodes, steps) in enumerate(islice(job.plan(), bookmark.chunks, None)):
        started = time.perf_counter()
        with torch.inference_mode():
            if steps.start == 0 or number == 0:
                part = begin(episodes)
                if steps.start:
                    part.restore(bookmark)
            chunk = part.run(episodes, steps)
            if job.saves_after(steps):
                chunk.snapshot = part.save()
        chunk.seconds = time.perf_counter() - started
        yield chunk
