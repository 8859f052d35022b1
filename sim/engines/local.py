"""The `local` engine, which runs the distributed code on this machine's cores, without Ray.

Its workers are threads, which run side by side while they are in a kernel or in torch. Many episodes go to copies of
this process instead, where that is safe.
"""

from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from copy import deepcopy
from dataclasses import replace
from queue import SimpleQueue
from typing import Any

import torch

from sim.engines.checkpoint import Checkpoint
from sim.engines.chunks import Chunk, run_chunks
from sim.engines.forks import ForkPool, can_fork
from sim.engines.job import Job
from sim.engines.workers import Worker, WorkerPool, copy_of, supervised, take_first_steps, warm_up
from sim.errors import RunError
from sim.simulator.compiled import CompiledSimulator
from sim.simulator.step import BlockSimulator
from sim.simulator.transport import Frame, Transport

BLOCK_NODES = 5_000  # the fewest moving nodes for which one more thread is faster
SHARD_ROWS = 1_500  # the same for the rows of whole episodes, which need not wait for each other
FORK_ROW_STEPS = 500_000  # a smaller job is over before processes have made up for their start


@contextmanager
def on_local(job: Job, checkpoint: Checkpoint) -> Iterator[Generator[Chunk]]:
    """Uses up to as many threads as torch has. Each worker keeps to one, since its products are too small to share."""
    if job.compiled or job.runs_on != "cpu":
        with closing(_undivided(job.placed(), checkpoint)) as chunks:
            yield chunks
        return
    threads = torch.get_num_threads()
    job = _divided(job, threads)
    torch.set_num_threads(1)
    try:
        warm_up(job)
        if job.workers > 1:
            with supervised(job, checkpoint, ForkPool if _is_worth_forking(job) else ThreadPool) as chunks:
                yield chunks
        else:
            with closing(run_chunks(job, BlockSimulator, checkpoint)) as chunks:
                yield chunks
    finally:
        torch.set_num_threads(threads)


def _undivided(job: Job, checkpoint: Checkpoint) -> Generator[Chunk]:
    """Runs the job in one block, for a device or a compiler to share out. It first compiles, or starts the device."""
    simulator = CompiledSimulator if job.compiled else BlockSimulator
    take_first_steps(job, simulator)
    return run_chunks(job, simulator, checkpoint)


def _divided(job: Job, threads: int) -> Job:
    """Divides a large flock into blocks, or else many episodes into shards."""
    world, batch = job.world, job.batch_size
    blocks = min(threads, world.nodes // BLOCK_NODES) if world.motion else 1
    shards = min(threads, batch, batch * world.nodes // SHARD_ROWS)
    if max(blocks, shards) < 2 or copy_of(job.program) is None:
        return job
    return replace(job, blocks=blocks, batch=batch) if blocks > 1 else replace(job, shards=shards)


def _is_worth_forking(job: Job) -> bool:
    row_steps = job.world.nodes * len(job.episodes) * job.world.steps
    return job.shards > 1 and row_steps >= FORK_ROW_STEPS and can_fork(job)


class ThreadTransport(Transport):
    """Carries frames through a queue for each block. None in a queue means that the run is over."""

    def __init__(self, block: int, blocks: int, incoming: list[SimpleQueue[Frame | None]]) -> None:
        super().__init__(block, blocks)
        self.incoming = incoming

    def post(self, peer: int, frame: Frame) -> None:
        self.incoming[peer].put(frame)

    def fetch(self) -> Frame:
        frame = self.incoming[self.block].get()
        if frame is None:
            self.incoming[self.block].put(None)
            raise RunError("the run was abandoned")
        return frame


class ThreadPool(WorkerPool):
    """Gives each worker a thread and, as on an actor, its own copy of the program."""

    ahead = 0  # the driver shares the interpreter with them, and would slow them by more than it gains

    def __init__(self, job: Job, cleanup: ExitStack, transport: type[ThreadTransport] = ThreadTransport) -> None:
        super().__init__(job)
        incoming = [SimpleQueue[Frame | None]() for _ in self.numbers]
        self.workers = [Worker() for _ in self.numbers]
        self.threads = [ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=(1,)) for _ in self.numbers]
        for number, worker in enumerate(self.workers):
            worker.job = replace(job, program=deepcopy(job.program))
            worker.transport = transport(number, job.workers, incoming)
            cleanup.callback(self.threads[number].shutdown, cancel_futures=True)
        for queue in incoming:
            cleanup.callback(queue.put, None)

    def call(self, number: int, method: str, *arguments: Any) -> Future[Any]:
        return self.threads[number].submit(getattr(self.workers[number], method), *arguments)

    def results(self, calls: list[Future[Any]]) -> list[Any]:
        for call in wait(calls, return_when=FIRST_EXCEPTION).done:
            call.result()
        return [call.result() for call in calls]
