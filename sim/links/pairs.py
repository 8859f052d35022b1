"""Unordered pairs of nodes, as [2, pairs] with the lower number first."""

import numpy as np
from scipy import sparse


def linked_pairs(matrix: sparse.csr_array) -> np.ndarray:
    """The pairs with a link in either direction, in ascending order."""
    upper = sparse.triu(abs(matrix) + abs(matrix.T), k=1, format="csr").sorted_indices().tocoo()
    return np.stack([upper.row, upper.col]).astype(np.int64)


def free_pairs(matrix: sparse.csr_array, count: int, random: np.random.Generator) -> np.ndarray:
    """`count` distinct pairs with no link, drawn evenly; or all there are."""
    nodes, (low, high) = matrix.shape[0], linked_pairs(matrix)
    lows = np.arange(nodes, dtype=np.int64)
    firsts = lows * nodes - lows * (lows + 1) // 2  # pairs are numbered in ascending order: the first of each low node
    taken, free = firsts[low] + high - low - 1, nodes * (nodes - 1) // 2 - len(low)
    ranks = random.choice(free, min(count, free), replace=False)
    numbers = ranks + np.searchsorted(taken - np.arange(len(taken)), ranks, side="right")
    low = np.searchsorted(firsts, numbers, side="right") - 1
    return np.stack([low, numbers - firsts[low] + low + 1])


def symmetric(pairs: np.ndarray, nodes: int) -> sparse.csr_array:
    """The adjacency matrix of ones in both directions."""
    one_way = sparse.csr_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(nodes, nodes))
    return one_way + one_way.T
