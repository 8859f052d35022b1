"""The two engines that need no other process."""

from collections.abc import Generator
from contextlib import closing

import numpy as np

from sim.draws import Rows
from sim.engines.blocks.block import Placement, make_block, rehearse
from sim.engines.bookmark import Bookmark
from sim.engines.central import Central
from sim.engines.chunk import Chunk
from sim.engines.job import Job
from sim.engines.nodes import Nodes
from sim.engines.plant import Plant
from sim.engines.stepping import Block, chunks


def local(job: Job, bookmark: Bookmark) -> closing[Generator[Chunk]]:
    """The distributed code, with every node in one block."""
    rehearse(job)
    return closing(chunks(job, lambda episodes: make_block(job, episodes, Placement.whole(job.world.nodes)), bookmark))


def central(job: Job, bookmark: Bookmark) -> closing[Generator[Chunk]]:
    def begin(episodes: range) -> Block:
        rows = Rows.grid(job.seed, episodes, np.arange(job.world.nodes))
        return Block(Nodes(job, Central(job, rows)), Plant(job, rows))

    return closing(chunks(job, begin, bookmark))
