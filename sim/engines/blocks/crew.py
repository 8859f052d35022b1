"""The blocks of one attempt at a job, each on an actor or a thread of its own."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from sim.engines.blocks.block import hosted, processes
from sim.engines.blocks.wire import Wire
from sim.engines.bookmark import Bookmark
from sim.engines.chunk import Chunk
from sim.engines.job import Job
from sim.errors import RunError

AHEAD = 3  # the chunks that a block may compute before the driver has taken the first of them


class ActorDiedError(RunError):
    """A real process was lost. This has nothing to do with the link model `crash`."""


class Host:
    """Hosts one block of a job, or its plant."""

    job: Job
    wire: Wire

    def begin(self, owner: np.ndarray, bookmark: Bookmark) -> None:
        self.chunks = hosted(self.job, owner, self.wire, bookmark)

    def advance(self) -> Chunk:
        return next(self.chunks)


class Crew:
    """Its hosts are started, wired to each other and ready when it has been made."""

    def __init__(self, job: Job) -> None:
        self.job, self.blocks = job, range(processes(job))
        self.owner: np.ndarray | None = None

    def call(self, block: int, method: str, *arguments: Any) -> Any:
        """Ask a block's host, without waiting. Its calls run in order."""
        raise NotImplementedError

    def results(self, calls: list[Any]) -> list[Any]:
        """Of a call to each block. The first failure ends the wait, since its neighbours would wait for ever."""
        raise NotImplementedError

    def ask_all(self, method: str, *arguments: Any) -> list[Any]:
        return [self.call(block, method, *arguments) for block in self.blocks]

    def run(self, owner: np.ndarray, bookmark: Bookmark, count: int) -> Iterator[Chunk]:
        """The next `count` chunks. Blocks that already stand at the bookmark with these nodes just go on."""
        plant = self.job.blocks if len(self.blocks) > self.job.blocks else None
        if self.owner is None or not np.array_equal(owner, self.owner):
            self.results([self.call(k, "begin", owner, bookmark.part(owner, k, plant)) for k in self.blocks])
            self.owner = owner
        asked = deque(self.ask_all("advance") for _ in range(min(AHEAD, count)))
        for left in reversed(range(count)):
            chunk = Chunk.merged(self.results(asked.popleft()))
            if len(asked) < left:
                asked.append(self.ask_all("advance"))
            yield chunk
