"""Decides which block steps which node."""

import numpy as np

from sim.draws import Rows
from sim.engines.checkpoint import Checkpoint, fields_of
from sim.engines.graph_cut import cut_graph
from sim.engines.job import Job


def owners(job: Job, checkpoint: Checkpoint | None = None) -> np.ndarray:
    """Gives each node's block, so that the blocks are equal and few links cross. With a block a node, i gets node i.

    Nodes that move are grouped by where they are in the first episode: at its start, or at the checkpoint.
    """
    world = job.world
    nodes = np.arange(world.nodes, dtype=np.int32)
    if job.blocks in (1, world.nodes):
        return nodes % job.blocks
    if world.graph is not None:
        groups = cut_graph(world.graph.matrix, job.blocks)
    else:
        if checkpoint is None:
            state = world.start(Rows.grid(job.seed, job.episodes[:1], nodes))
        else:
            state = fields_of(checkpoint.tables["world"]) | fields_of(checkpoint.tables.get("shared", {}))
        positions = world.kinematics(state)[: world.nodes].chunk(2, 1)[0]
        groups = _bisect(positions.numpy(), nodes, job.blocks)
    owner = np.empty_like(nodes)
    for block, group in enumerate(groups):
        owner[group] = block
    return owner


def _bisect(positions: np.ndarray, nodes: np.ndarray, blocks: int) -> list[np.ndarray]:
    """Cuts the nodes in two across their longest side, again and again."""
    if blocks == 1:
        return [nodes]
    points = positions[nodes]
    ordered = nodes[np.argsort(points[:, np.ptp(points, axis=0).argmax()])]
    left = blocks // 2
    cut = len(nodes) * left // blocks
    return _bisect(positions, ordered[:cut], left) + _bisect(positions, ordered[cut:], blocks - left)
