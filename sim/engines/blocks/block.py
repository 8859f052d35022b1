"""Puts a block together."""

from collections import Counter
from collections.abc import Generator
from contextlib import suppress

import numpy as np
import torch

from sim.draws import Rows
from sim.engines.blocks import search
from sim.engines.blocks.coupled import RemotePlant, SharedPlant
from sim.engines.blocks.placement import NOBODY, Placement
from sim.engines.blocks.router import Router
from sim.engines.blocks.wire import Wire
from sim.engines.bookmark import Bookmark
from sim.engines.chunk import Chunk
from sim.engines.everyone import GATHER_NODES
from sim.engines.job import Job
from sim.engines.nodes import Nodes
from sim.engines.plant import Plant
from sim.engines.stepping import Block, Part, chunks
from sim.errors import RunError

REHEARSAL_NODES, REHEARSAL_STEPS = 64, 10


def make_block(job: Job, episodes: range, placement: Placement) -> Block:
    rows, wire = Rows.grid(job.seed, episodes, placement.nodes), placement.wire
    physics = RemotePlant(job, wire) if wire is not None and job.world.coupled else Plant(job, rows)
    return Block(Nodes(job, Router(job, rows, placement)), physics)


def all_nodes(job: Job) -> Nodes:
    """Every node of the job's episodes in one block, for a caller that steps them itself."""
    placement = Placement.whole(job.world.nodes)
    return Nodes(job, Router(job, Rows.grid(job.seed, job.episodes, placement.nodes), placement))


def processes(job: Job) -> int:
    """One for each block, and one more for the plant of a coupled world that has several."""
    return job.blocks + (job.world.coupled and job.blocks > 1)


def hosted(job: Job, owner: np.ndarray, wire: Wire, bookmark: Bookmark) -> Generator[Chunk]:
    """The chunks of the process at this end of the wire."""
    placement = Placement(owner, wire.block, wire if job.blocks > 1 else None)

    def begin(episodes: range) -> Part:
        if wire.block == job.blocks:
            return SharedPlant(job, episodes, owner, wire)
        return make_block(job, episodes, placement)

    for chunk in chunks(job, begin, bookmark):
        chunk.traffic, wire.traffic = wire.traffic, Counter()
        yield chunk


def rehearse(job: Job) -> None:
    """Run a few nodes for a few steps and drop the result, so that the kernels are compiled and loaded."""
    owner = np.zeros(job.world.nodes, np.int32)
    may_gather = job.program.global_information and job.world.nodes <= GATHER_NODES  # and then expects every node
    if not job.world.coupled and not may_gather:
        owner[REHEARSAL_NODES:] = NOBODY
    if job.world.motion and job.blocks > 1:
        none = np.zeros(0, np.int64)
        search.across(owner[:1], owner[:0], none, none, 0)  # one block alone never calls it
    episodes, steps = job.episodes[:1], range(min(REHEARSAL_STEPS, job.world.steps))
    with torch.inference_mode(), suppress(RunError):  # the run itself will say what is wrong
        make_block(job, episodes, Placement(owner)).run(episodes, steps)
