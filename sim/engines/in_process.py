"""The two engines that need no other process."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pickle import PickleError

import numpy as np
import torch

from agents.program import Program
from sim.draws import Rows
from sim.engines.blocks.block import Placement, make_block, rehearse
from sim.engines.blocks.supervisor import supervised
from sim.engines.blocks.threads import ThreadCrew
from sim.engines.bookmark import Bookmark
from sim.engines.central import Central
from sim.engines.chunk import Chunk
from sim.engines.job import Job
from sim.engines.lanes import Lanes
from sim.engines.nodes import Nodes
from sim.engines.plant import Plant
from sim.engines.stepping import Block, chunks

THREAD_NODES = 5_000  # the fewest moving nodes that repay a block of their own
LANE_ROWS = 1_500  # the same for whole episodes, which need not wait for each other


@contextmanager
def local(job: Job, bookmark: Bookmark) -> Iterator[Generator[Chunk]]:
    """The distributed code, on up to as many threads as torch has: a large flock in blocks, or many episodes in lanes.

    Each block keeps to one thread: handing parts of its small products to another is slower.
    """
    threads, whole = torch.get_num_threads(), Placement.whole(job.world.nodes)
    blocks = min(threads, job.world.nodes // THREAD_NODES) if job.world.motion else 1
    lanes = min(threads, job.batch_size, job.batch_size * job.world.nodes // LANE_ROWS)
    if max(blocks, lanes) > 1 and not _can_be_copied(job.program):
        blocks = lanes = 1
    torch.set_num_threads(1)
    try:
        rehearse(split := replace(job, blocks=max(1, blocks), batch=job.batch_size))
        if blocks > 1:
            with supervised(split, bookmark, ThreadCrew) as running:
                yield running
        elif lanes > 1:
            with ThreadPoolExecutor(lanes, initializer=torch.set_num_threads, initargs=(1,)) as pool:
                yield chunks(job, partial(Lanes, job, lanes, pool), bookmark)
        else:
            yield chunks(job, partial(make_block, job, placement=whole), bookmark)
    finally:
        torch.set_num_threads(threads)


def _can_be_copied(program: Program) -> bool:
    """Each thread needs a copy. A user's own class may hold what has none, such as a module or an open file."""
    try:
        deepcopy(program)
    except (TypeError, RuntimeError, PickleError):
        return False
    return True


def central(job: Job, bookmark: Bookmark) -> closing[Generator[Chunk]]:
    def begin(episodes: range) -> Block:
        rows = Rows.grid(job.seed, episodes, np.arange(job.world.nodes))
        return Block(Nodes(job, Central(job, rows)), Plant(job, rows))

    return closing(chunks(job, begin, bookmark))
