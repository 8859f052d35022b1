"""Which block hosts which node."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pymetis
from scipy import sparse

from sim.draws import Rows
from sim.engines.blocks.wire import Wire
from sim.engines.bookmark import Bookmark, restored_rows
from sim.engines.chunk import taken
from sim.engines.job import Job

NOBODY = -1


@dataclass(frozen=True)
class Placement:
    """`owner` [nodes] is the block that hosts each node, or NOBODY. With one block there is no wire."""

    owner: np.ndarray
    block: int = 0
    wire: Wire | None = None

    @classmethod
    def whole(cls, nodes: int) -> "Placement":
        return cls(np.zeros(nodes, np.int32))

    @cached_property
    def nodes(self) -> np.ndarray:
        return np.flatnonzero(self.owner == self.block)


def partition(job: Job, bookmark: Bookmark | None = None) -> np.ndarray:
    """[nodes], an owner for each, in equal blocks that follow the graph. With a block a node, block i hosts node i.

    Nodes that move are grouped by where they start, or by where they are at the bookmark.
    """
    world, owner = job.world, np.arange(job.world.nodes, dtype=np.int32)
    if job.blocks in (1, world.nodes):
        return owner % job.blocks
    if world.graph is not None:
        groups = _cut(world.graph.matrix, job.blocks)
    else:
        if bookmark is None:
            state = world.start(Rows.grid(job.seed, job.episodes[:1], np.arange(world.nodes)))
        else:
            state = restored_rows(taken(bookmark.snapshot["state"], np.arange(world.nodes)))
        groups = _bisect(world.kinematics(state).numpy()[:, :2], np.arange(world.nodes), job.blocks)
    for block, nodes in enumerate(groups):
        owner[nodes] = block
    return owner


def _cut(matrix: sparse.csr_array, blocks: int) -> list[np.ndarray]:
    """METIS keeps the links between blocks few. Its parts are then evened out, so that none is empty."""
    upper = sparse.triu(abs(matrix) + abs(matrix.T), k=1)
    links = sparse.csr_array(upper + upper.T)
    _, part = pymetis.part_graph(blocks, pymetis.CSRAdjacency(links.indptr, links.indices), recursive=True)
    return np.array_split(np.argsort(part, kind="stable"), blocks)


def _bisect(positions: np.ndarray, nodes: np.ndarray, blocks: int) -> list[np.ndarray]:
    """Cut across the longer side, again and again."""
    if blocks == 1:
        return [nodes]
    points, left = positions[nodes], blocks // 2
    ordered, cut = nodes[np.argsort(points[:, np.ptp(points, axis=0).argmax()])], len(nodes) * left // blocks
    return _bisect(positions, ordered[:cut], left) + _bisect(positions, ordered[cut:], blocks - left)
