"""A batch of episodes, shared out among threads. Episodes never meet, so the threads have nothing to exchange."""

from concurrent.futures import Executor
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch

from sim.engines.blocks.block import make_block
from sim.engines.blocks.placement import Placement
from sim.engines.bookmark import Bookmark
from sim.engines.chunk import Chunk, Snapshot, stacked
from sim.engines.job import Job
from sim.engines.stepping import Block


class Lanes:
    """Each lane is a block with every node of some of the episodes, and its own copy of the program."""

    def __init__(self, job: Job, lanes: int, threads: Executor, episodes: range) -> None:
        self.threads, self.first, whole = threads, episodes.start, Placement.whole(job.world.nodes)
        cuts = np.unique(np.linspace(0, len(episodes), lanes + 1, dtype=int)).tolist()
        self.shares = [episodes[low:high] for low, high in pairwise(cuts)]
        self.blocks = [make_block(replace(job, program=deepcopy(job.program)), share, whole) for share in self.shares]

    def run(self, episodes: range, steps: range) -> Chunk:
        @torch.inference_mode()
        def run_lane(block: Block, share: range) -> Chunk:
            return block.run(share, steps)

        parts = list(self.threads.map(run_lane, self.blocks, self.shares))
        return Chunk.joined(parts, episodes, [partials for part in parts for partials in part.partials])

    def save(self) -> Snapshot:
        parts = [block.save() for block in self.blocks]
        return {name: stacked([part[name] for part in parts]) for name in parts[0]}

    def restore(self, bookmark: Bookmark) -> None:
        for block, share in zip(self.blocks, self.shares, strict=True):
            block.restore(bookmark.of_episodes(share, self.first))
