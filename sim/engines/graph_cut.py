"""Cuts a graph into equal groups of nodes with few links between them, by cutting it in two again and again."""

from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

LANDMARKS = 6
SMOOTHINGS = (16, 8, 4, 2, 1, 1)  # the steps of averaging in each attempt at a shorter border


def cut_graph(matrix: sparse.csr_array, groups: int) -> list[np.ndarray]:
    """Gives the nodes of each group. The links' weights and directions do not count."""
    upper = sparse.triu(abs(matrix) + abs(matrix.T), k=1).astype(bool)
    links = sparse.csr_array(upper + upper.T, dtype=np.float32)
    return _groups(links, np.arange(matrix.shape[0]), groups)


def _groups(links: sparse.csr_array, nodes: np.ndarray, groups: int) -> list[np.ndarray]:
    """Divides the `nodes` of a symmetric matrix of links."""
    if groups == 1:
        return [nodes]
    left = groups // 2
    is_left = _side(_among(links, nodes), len(nodes) * left // groups)
    return _groups(links, nodes[is_left], left) + _groups(links, nodes[~is_left], groups - left)


def _among(links: sparse.csr_array, nodes: np.ndarray) -> sparse.csr_array:
    return links if len(nodes) == links.shape[0] else links[nodes][:, nodes]


def _side(links: sparse.csr_array, size: int) -> np.ndarray:
    """Marks `size` nodes that have few links to the rest: whole components, and a part of at most one."""
    _, component = csgraph.connected_components(links, connection="strong")  # this spares a transposition
    divided = np.partition(component, size)[size]
    side = component < divided
    if missing := size - int(side.sum()):
        nodes = np.flatnonzero(component == divided)
        side[nodes] = _side_of_connected(_among(links, nodes), missing)
    return side


def _side_of_connected(links: sparse.csr_array, size: int) -> np.ndarray:
    """Takes the best of the cuts midway between two landmarks, and then smooths its border while that helps."""
    degree = np.diff(links.indptr).astype(np.float32)

    def crossings(side: np.ndarray) -> float:
        return float((links @ side.astype(np.float32))[~side].sum(dtype=np.float64))

    def smoothed(values: np.ndarray, steps: int) -> np.ndarray:
        for _ in range(steps):
            values = (values + links @ values / degree) / 2
        return values

    distances = [smoothed(distance, 2) for distance in _distances_from_landmarks(links)]  # smoothing breaks the ties
    best = min((_lowest(a - b, size) for a, b in combinations(distances, 2)), key=crossings)
    for steps in SMOOTHINGS:
        best = min(best, _lowest(smoothed((~best).astype(np.float32), steps), size), key=crossings)
    return best


def _lowest(values: np.ndarray, size: int) -> np.ndarray:
    is_low = np.zeros(len(values), bool)
    is_low[np.argpartition(values, size)[:size]] = True
    return is_low


def _distances_from_landmarks(links: sparse.csr_array) -> list[np.ndarray]:
    """Gives every node's hops from each of a few nodes that lie far from each other."""
    distances = []
    remoteness = _hops(links, 0)
    for _ in range(LANDMARKS):
        distances.append(_hops(links, int(remoteness.argmax())))
        remoteness = np.min(distances, axis=0)
    return distances


def _hops(links: sparse.csr_array, source: int) -> np.ndarray:
    """Counts the hops from one node of a connected graph to each, several times faster than `shortest_path` does."""
    _, ancestor = csgraph.breadth_first_order(links, source)
    ancestor[source] = source
    hops = (np.arange(len(ancestor)) != source).astype(np.float32)
    while (ancestor != source).any():  # `hops` leads to the ancestor, which goes twice as far back each time
        hops += hops[ancestor]
        ancestor = ancestor[ancestor]
    return hops
