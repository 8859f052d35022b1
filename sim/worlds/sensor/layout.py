"""Where the stations stand, and how much each link weighs."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from sim.draws import WORLD, Rows
from sim.graph import Graph

SPACING_KM = 20.0
NEIGHBOURS = 6
HALF_WEIGHT = 0.2  # the variogram at which a link weighs a half


def scattered(nodes: int, seed: int, episode: int = 0, neighbours: int = NEIGHBOURS) -> Graph:
    """Places stations at random in a square that grows with their number, and links each both ways to its nearest."""
    rows = Rows.grid(seed, range(episode, episode + 1), np.arange(nodes))
    positions = rows.uniform(WORLD - 4, 2) * SPACING_KM * nodes**0.5
    nearest = KDTree(positions).query(positions, k=range(1, min(nodes, neighbours + 1) + 1))[1]
    ends = np.repeat(np.arange(nodes), nearest.shape[1]), nearest.ravel()
    chosen = sparse.csr_array((np.ones(nearest.size), ends), shape=(nodes, nodes))
    return Graph([str(node) for node in range(nodes)], chosen + chosen.T, positions, unit_km=1.0)


def weighed(graph: Graph, variogram: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Graph:
    """Drops the self-loops, and gives each link the weight 1/(1 + γ/HALF_WEIGHT), where γ is its ends' variogram."""
    receiver, sender = graph.matrix.nonzero()
    is_link = receiver != sender
    ends = receiver[is_link], sender[is_link]
    weights = 1 / (1 + variogram(*ends) / HALF_WEIGHT)
    return replace(graph, matrix=sparse.csr_array((weights, ends), shape=graph.matrix.shape))


def places(graph: Graph) -> np.ndarray:
    """Gives the positions [nodes, 2] from their centre, in lengths of the median link, or zeros if there are none."""
    if graph.positions is None:
        return np.zeros((graph.nodes, 2))
    lengths = np.linalg.norm(np.subtract(*graph.positions[np.array(graph.matrix.nonzero())]), axis=1)
    typical = np.median(lengths[lengths > 0]) if lengths.any() else 1
    return (graph.positions - graph.positions.mean(0)) / typical
