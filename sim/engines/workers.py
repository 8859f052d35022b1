"""Runs a job on several workers, which are threads or actors, and replaces them when one dies.

The driver relays no message and holds no barrier between rounds. It only merges the workers' chunks.
"""

import math
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import islice
from pickle import PickleError
from typing import Any

import numpy as np

from agents.program import Program
from sim.engines.checkpoint import Checkpoint
from sim.engines.chunks import Chunk, run_chunks
from sim.engines.job import Job
from sim.engines.partition import owners
from sim.errors import RunError, is_user_code
from sim.simulator.step import BlockSimulator
from sim.simulator.transport import NOBODY, Partition, Transport

WARM_UP_STEPS = 10
WARM_UP_ROWS = 256  # enough for the dense layers to take their kernels
WARM_UP_WHOLE = 10_000  # a world that can only run whole is warmed up if it has at most so many nodes


class WorkerDiedError(RunError):
    """A real process was lost. This has nothing to do with the link model `crash`."""


class Worker:
    """Runs one block, or one shard, of a job. Its number is that of its end of the transport."""

    job: Job
    transport: Transport

    def begin(self, owner: np.ndarray, checkpoint: Checkpoint) -> None:
        number = self.transport.block
        if self.job.blocks > 1:
            partition = Partition(owner, number, self.transport)
            shard = 0
        else:
            partition = Partition(owner)
            shard = number
        self.chunks = run_chunks(self.job, partial(BlockSimulator, partition=partition), checkpoint, shard)

    def advance(self) -> Chunk:
        chunk = next(self.chunks)
        chunk.traffic = self.transport.traffic
        self.transport.traffic = Counter()
        return chunk


class WorkerPool:
    """The workers of one attempt at a job. Once a pool has been made, they are started and connected to each other."""

    ahead = 3  # the chunks that the workers may compute beyond the one that the driver is busy with

    def __init__(self, job: Job) -> None:
        self.job = job
        self.numbers = range(job.workers)
        self.owner: np.ndarray | None = None

    def call(self, number: int, method: str, *arguments: Any) -> Any:
        """Calls a worker's method, without waiting for the result. Each worker takes its calls in order."""
        raise NotImplementedError

    def results(self, calls: list[Any]) -> list[Any]:
        """Waits for a call to each worker. The first failure ends the wait, since its peers would wait for ever."""
        raise NotImplementedError

    def call_all(self, method: str, *arguments: Any) -> list[Any]:
        return [self.call(number, method, *arguments) for number in self.numbers]

    def run(self, owner: np.ndarray, checkpoint: Checkpoint, count: int) -> Iterator[Chunk]:
        """Gives the next `count` chunks. Workers that already stand at the checkpoint with these nodes just go on."""
        job = self.job
        if self.owner is None or not np.array_equal(owner, self.owner):
            parts = [checkpoint.for_block(owner, number % job.blocks, job.world.coupled) for number in self.numbers]
            self.results([self.call(number, "begin", owner, part) for number, part in enumerate(parts)])
            self.owner = owner
        asked: deque[list[Any]] = deque()
        for left in range(count, 0, -1):
            while len(asked) < min(left, 1 + self.ahead):
                asked.append(self.call_all("advance"))
            yield Chunk.merged(self.results(asked.popleft()))


PoolMaker = Callable[[Job, ExitStack], WorkerPool]
"""Starts a job's workers, which are stopped when the stack closes."""


@contextmanager
def supervised(job: Job, checkpoint: Checkpoint, make_pool: PoolMaker) -> Iterator[Generator[Chunk]]:
    with ExitStack() as cleanup, closing(Supervisor(job, make_pool, cleanup).chunks(checkpoint)) as chunks:
        yield chunks


class Supervisor:
    """Drives a pool from checkpoint to checkpoint. When a worker dies, it replaces them all and rolls back."""

    def __init__(self, job: Job, make_pool: PoolMaker, cleanup: ExitStack) -> None:
        self.job = job
        self.make_pool = make_pool
        self.cleanup = cleanup
        self.first_owner = owners(job)
        self.unreported_restarts = 0  # they are reported with the next chunk, so these have brought no progress
        self._replace_pool()

    def chunks(self, checkpoint: Checkpoint) -> Generator[Chunk]:
        job = self.job
        done = checkpoint.chunks
        plan = enumerate(islice(job.plan(), done, None), start=done + 1)
        for stop in (number for number, (_, steps) in plan if job.saves_after(steps) or steps.stop == job.world.steps):
            # Where nodes move, the blocks are drawn anew at each checkpoint.
            owner = owners(job, checkpoint) if checkpoint.tables and job.world.motion else self.first_owner
            while done < stop:
                try:
                    running = self.pool.run(owner, checkpoint, stop - checkpoint.chunks)
                    for chunk in islice(running, done - checkpoint.chunks, None):  # a repeat gives the same chunks
                        chunk.restarts = self.unreported_restarts
                        self.unreported_restarts = 0
                        done += 1
                        yield chunk
                except WorkerDiedError as death:
                    self._count(death)
                    self._replace_pool()
            checkpoint = chunk.checkpoint or Checkpoint(stop)

    def _replace_pool(self) -> None:
        while True:
            self.cleanup.close()
            try:
                self.pool = self.make_pool(self.job, self.cleanup)
            except WorkerDiedError as death:
                self._count(death)
            else:
                return

    def _count(self, death: WorkerDiedError) -> None:
        if self.unreported_restarts >= self.job.engine.restarts:
            raise RunError(f"gave up after {self.unreported_restarts} restarts with no progress; {death}") from None
        self.unreported_restarts += 1


def copy_of(program: Program) -> Program | None:
    """Gives None for a program that holds something which cannot be copied, such as a module or an open file."""
    try:
        return deepcopy(program)
    except (TypeError, RuntimeError, PickleError):
        return None


def warm_up(job: Job) -> None:
    """Runs a few nodes for a few steps and drops the result, so that the kernels are compiled and loaded."""
    owner = np.zeros(job.world.nodes, np.int32)
    if not job.world.coupled and not job.program.global_information:
        owner[WARM_UP_ROWS:] = NOBODY
    elif job.world.nodes > WARM_UP_WHOLE:
        return
    few = replace(job, episodes=job.episodes[: math.ceil(WARM_UP_ROWS / job.world.nodes)])
    take_first_steps(few, partial(BlockSimulator, partition=Partition(owner)))


def take_first_steps(job: Job, simulator_for: Callable[[Job], BlockSimulator]) -> None:
    """Runs the job's first batch for a few steps, and drops the result."""
    # A user's program is copied, so that even an impure one starts the run fresh.
    program = copy_of(job.program) if is_user_code(job.program) else job.program
    short = replace(
        job,
        program=job.program if program is None else program,
        shards=1,
        engine=job.engine.model_copy(update={"checkpoint": WARM_UP_STEPS}),
    )
    with suppress(RunError):  # the run itself will say what is wrong
        next(run_chunks(short, simulator_for, Checkpoint()))
