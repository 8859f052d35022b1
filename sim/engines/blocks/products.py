"""Compiled loops for a block's own lines of the shift. Row i heard the rows `sender[starts[i]:starts[i + 1]]`."""

import numpy as np

from agents.kernel import kernel

ADJACENCY, MEAN, LAPLACIAN, NORMALIZED = range(4)
KINDS = {"adjacency": ADJACENCY, "mean": MEAN, "laplacian": LAPLACIAN, "normalized": NORMALIZED}


@kernel
def _reciprocal(value: float) -> float:
    return 1 / value if value else 0.0


@kernel
def lines(
    kind: int,
    starts: np.ndarray,
    sender: np.ndarray,
    weight: np.ndarray,
    loops: np.ndarray,
    own_degree: np.ndarray,
    degree: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The shift's entry on each link, and its diagonal. An empty `weight` is ones, and empty `loops` are zeros.

    The degrees, of the rows and of the senders, are for NORMALIZED alone.
    """
    entries, diagonal = weight.copy() if len(weight) else np.ones(len(sender)), np.empty(len(starts) - 1)
    for row in range(len(diagonal)):
        links, heard = range(np.uint32(starts[row]), np.uint32(starts[row + 1])), 0.0
        for link in links:
            heard += entries[link]
        loop = loops[row] if len(loops) else 0.0
        if kind == ADJACENCY:
            factor, diagonal[row] = 1.0, loop
        elif kind == MEAN:
            factor = _reciprocal(heard + loop)
            diagonal[row] = loop * factor
        elif kind == LAPLACIAN:
            factor, diagonal[row] = -1.0, heard
        else:
            factor = _reciprocal(np.sqrt(own_degree[row]))
            diagonal[row] = loop * factor**2
        for link in links:
            entries[link] *= factor * _reciprocal(np.sqrt(degree[sender[link]])) if kind == NORMALIZED else factor
    return entries, diagonal


@kernel
def weighted_sums(
    starts: np.ndarray,
    sender: np.ndarray,
    table: np.ndarray,
    entries: np.ndarray,
    diagonal: np.ndarray,
    own: np.ndarray,
) -> np.ndarray:
    real, sums = table.dtype.type, np.zeros(own.shape, table.dtype)
    for row in range(len(sums)):
        for link in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
            for column in range(table.shape[1]):
                sums[row, column] += real(entries[link]) * table[np.uint32(sender[link]), column]
        for column in range(table.shape[1]):
            sums[row, column] += real(diagonal[row]) * own[row, column]
    return sums


@kernel
def shares(starts: np.ndarray, scale: float, mean: bool, like: np.ndarray) -> np.ndarray:
    """[rows, 1], one over `scale`, and for a `mean` over the number heard."""
    share = np.empty((len(starts) - 1, 1), like.dtype)
    for row in range(len(share)):
        share[row, 0] = 1 / (scale * max(1, (starts[row + 1] - starts[row]) * mean))
    return share


@kernel
def plain_sums(starts: np.ndarray, sender: np.ndarray, table: np.ndarray, scale: float, mean: bool) -> np.ndarray:
    """The shift where every link weighs 1, and no row has a loop."""
    share, sums = shares(starts, scale, mean, table), np.zeros((len(starts) - 1, table.shape[1]), table.dtype)
    for row in range(len(sums)):
        for link in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
            for column in range(table.shape[1]):
                sums[row, column] += table[np.uint32(sender[link]), column]
        for column in range(table.shape[1]):
            sums[row, column] *= share[row, 0]
    return sums
