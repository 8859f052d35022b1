"""The two engines that need no other process."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager

import numpy as np
import torch

from sim.draws import Rows
from sim.engines.blocks.block import Placement, make_block, rehearse
from sim.engines.bookmark import Bookmark
from sim.engines.central import Central
from sim.engines.chunk import Chunk
from sim.engines.job import Job
from sim.engines.nodes import Nodes
from sim.engines.plant import Plant
from sim.engines.stepping import Block, chunks

THREADED_ROWS = 800  # with fewer, waking another thread takes longer than its share of the work


@contextmanager
def local(job: Job, bookmark: Bookmark) -> Iterator[Generator[Chunk]]:
    """The distributed code, with every node in one block."""
    threads, whole = torch.get_num_threads(), Placement.whole(job.world.nodes)
    torch.set_num_threads(threads if job.batch_size * job.world.nodes >= THREADED_ROWS else 1)
    try:
        rehearse(job)
        with closing(chunks(job, lambda episodes: make_block(job, episodes, whole), bookmark)) as running:
            yield running
    finally:
        torch.set_num_threads(threads)


def central(job: Job, bookmark: Bookmark) -> closing[Generator[Chunk]]:
    def begin(episodes: range) -> Block:
        rows = Rows.grid(job.seed, episodes, np.arange(job.world.nodes))
        return Block(Nodes(job, Central(job, rows)), Plant(job, rows))

    return closing(chunks(job, begin, bookmark))
