"""The two engines that need no other process."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import torch

from sim.draws import Rows
from sim.engines.blocks.block import Placement, make_block, rehearse
from sim.engines.blocks.supervisor import supervised
from sim.engines.blocks.threads import ThreadCrew
from sim.engines.bookmark import Bookmark
from sim.engines.central import Central
from sim.engines.chunk import Chunk
from sim.engines.job import Job
from sim.engines.nodes import Nodes
from sim.engines.plant import Plant
from sim.engines.stepping import Block, chunks

THREAD_NODES = 5_000  # the fewest moving nodes that repay a thread of their own


@contextmanager
def local(job: Job, bookmark: Bookmark) -> Iterator[Generator[Chunk]]:
    """The distributed code, with every node in one block; or a large flock in a block for each of torch's threads.

    Either way each block keeps to one thread: handing parts of its small products to another is slower.
    """
    threads, whole = torch.get_num_threads(), Placement.whole(job.world.nodes)
    blocks = min(threads, job.world.nodes // THREAD_NODES) if job.world.motion else 1
    torch.set_num_threads(1)
    try:
        rehearse(split := replace(job, blocks=max(1, blocks), batch=job.batch_size))
        if blocks > 1:
            with supervised(split, bookmark, ThreadCrew) as running:
                yield running
        else:
            with closing(chunks(job, lambda episodes: make_block(job, episodes, whole), bookmark)) as running:
                yield running
    finally:
        torch.set_num_threads(threads)


def central(job: Job, bookmark: Bookmark) -> closing[Generator[Chunk]]:
    def begin(episodes: range) -> Block:
        rows = Rows.grid(job.seed, episodes, np.arange(job.world.nodes))
        return Block(Nodes(job, Central(job, rows)), Plant(job, rows))

    return closing(chunks(job, begin, bookmark))
