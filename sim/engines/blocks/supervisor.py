"""Drives a crew from checkpoint to checkpoint. It relays nothing, and holds no barrier between rounds."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import islice

from sim.engines.blocks.crew import ActorDiedError, Crew
from sim.engines.blocks.placement import partition
from sim.engines.bookmark import Bookmark
from sim.engines.chunk import Chunk
from sim.engines.job import Job
from sim.errors import RunError

Hire = Callable[[Job, ExitStack], Crew]


@contextmanager
def supervised(job: Job, bookmark: Bookmark, hire: Hire) -> Iterator[Generator[Chunk]]:
    with ExitStack() as cleanup, closing(Supervisor(job, hire, cleanup).chunks(bookmark)) as chunks:
        yield chunks


class Supervisor:
    """When an actor dies, replaces them all and rolls back to the last checkpoint."""

    def __init__(self, job: Job, hire: Hire, cleanup: ExitStack) -> None:
        self.job, self.hire, self.cleanup, self.first_owner = job, hire, cleanup, partition(job)
        self.restarts = self.fruitless = 0
        self._replace_crew()

    def chunks(self, bookmark: Bookmark) -> Generator[Chunk]:
        job, given = self.job, bookmark.chunks
        plan = enumerate(islice(job.plan(), given, None), start=given + 1)
        for stop in (number for number, (_, steps) in plan if job.saves_after(steps) or steps.stop == job.world.steps):
            # Where nodes move, the blocks are drawn anew at each checkpoint.
            owner = partition(job, bookmark) if bookmark.snapshot and job.world.motion else self.first_owner
            while given < stop:
                try:
                    running = self.crew.run(owner, bookmark, stop - bookmark.chunks)
                    for chunk in islice(running, given - bookmark.chunks, None):  # a repeat gives the same chunks
                        chunk.restarts, self.restarts, self.fruitless = self.restarts, 0, 0
                        given += 1
                        yield chunk
                except ActorDiedError as death:
                    self._count(death)
                    self._replace_crew()
            bookmark = Bookmark(stop, chunk.rounds, chunk.snapshot)

    def _replace_crew(self) -> None:
        while True:
            self.cleanup.close()
            try:
                self.crew = self.hire(self.job, self.cleanup)
            except ActorDiedError as death:
                self._count(death)
            else:
                return

    def _count(self, death: ActorDiedError) -> None:
        self.restarts, self.fruitless = self.restarts + 1, self.fruitless + 1
        if self.fruitless > self.job.engine.restarts:
            raise RunError(f"gave up after {self.fruitless - 1} restarts with no progress; {death}") from None
