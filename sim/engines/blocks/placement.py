"""Which block hosts which node."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from sim.draws import Rows
from sim.engines.blocks.wire import Wire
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


def partition(job: Job) -> np.ndarray:
    """[nodes], an owner for each, in equal blocks that follow the graph. With a block a node, block i hosts node i."""
    world, owner = job.world, np.arange(job.world.nodes, dtype=np.int32)
    if job.blocks == world.nodes:
        return owner
    if world.graph is None:
        first = Rows.grid(job.seed, job.episodes[:1], np.arange(world.nodes))
        groups = _bisect(world.kinematics(world.start(first)).numpy()[:, :2], np.arange(world.nodes), job.blocks)
    else:
        pattern = sparse.csr_array(abs(world.graph.matrix) + abs(world.graph.matrix.T))
        groups = np.array_split(csgraph.reverse_cuthill_mckee(pattern, symmetric_mode=True), job.blocks)
    for block, nodes in enumerate(groups):
        owner[nodes] = block
    return owner


def _bisect(positions: np.ndarray, nodes: np.ndarray, blocks: int) -> list[np.ndarray]:
    """Cut across the longer side, again and again."""
    if blocks == 1:
        return [nodes]
    points, left = positions[nodes], blocks // 2
    ordered, cut = nodes[np.argsort(points[:, np.ptp(points, axis=0).argmax()])], len(nodes) * left // blocks
    return _bisect(positions, ordered[:cut], left) + _bisect(positions, ordered[cut:], blocks - left)
