"""Loops for the shift of an inbox. Row i heard the rows `sender[starts[i]:starts[i + 1]]` of `table`."""

import numpy as np

from agents.kernel import kernel

ADJACENCY, MEAN, LAPLACIAN, NORMALIZED = range(4)
KINDS = {"adjacency": ADJACENCY, "mean": MEAN, "laplacian": LAPLACIAN, "normalized": NORMALIZED}
KINDS["renormalized"] = NORMALIZED  # it differs only in the `loops` that it is given


@kernel
def _reciprocal(value: float) -> float:
    return 1 / value if value else 0.0


@kernel
def entries(
    kind: int, starts: np.ndarray, sender: np.ndarray, weight: np.ndarray, loops: np.ndarray, degrees: tuple
) -> tuple[np.ndarray, np.ndarray]:
    """Gives the shift's entry on each link, and its diagonal. An empty `weight` means ones, and empty `loops` zeros."""
    own_degree, degree = degrees
    on_links = weight.copy() if len(weight) else np.ones(len(sender))
    diagonal = np.empty(len(starts) - 1)
    for row in range(len(diagonal)):
        links = range(np.uint32(starts[row]), np.uint32(starts[row + 1]))
        heard = 0.0
        for link in links:
            heard += on_links[link]
        loop = loops[row] if len(loops) else 0.0
        if kind == ADJACENCY:
            factor = 1.0
            diagonal[row] = loop
        elif kind == MEAN:
            factor = _reciprocal(heard + loop)
            diagonal[row] = loop * factor
        elif kind == LAPLACIAN:
            factor = -1.0
            diagonal[row] = heard
        else:
            factor = _reciprocal(np.sqrt(own_degree[row]))
            diagonal[row] = loop * factor**2
        for link in links:
            on_links[link] *= factor * _reciprocal(np.sqrt(degree[sender[link]])) if kind == NORMALIZED else factor
    return on_links, diagonal


@kernel
def weighted_sums(
    starts: np.ndarray, sender: np.ndarray, table: np.ndarray, shift: tuple, own: np.ndarray
) -> np.ndarray:
    """Gives S x, [rows, width], from the `entries` of the shift and each row's `own` values."""
    on_links, diagonal = shift
    real = table.dtype.type
    sums = np.zeros(own.shape, table.dtype)
    for row in range(len(sums)):
        for link in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
            for column in range(table.shape[1]):
                sums[row, column] += real(on_links[link]) * table[np.uint32(sender[link]), column]
        for column in range(table.shape[1]):
            sums[row, column] += real(diagonal[row]) * own[row, column]
    return sums


@kernel
def row_factors(starts: np.ndarray, scale: float, mean: bool, out: np.ndarray) -> None:
    """Writes the entry [rows, 1] that all links into a row share, where every link weighs 1 and no row has a loop."""
    for row in range(len(out)):
        out[row, 0] = 1 / (scale * max(1, (starts[row + 1] - starts[row]) * mean))


@kernel
def unweighted_sums(
    starts: np.ndarray, sender: np.ndarray, table: np.ndarray, scale: float, mean: bool, sums: np.ndarray
) -> None:
    """Adds each row's messages to `sums`, which holds zeros, and multiplies them by its `row_factors`."""
    factors = np.empty((len(sums), 1), table.dtype)
    row_factors(starts, scale, mean, factors)
    for row in range(len(sums)):
        for link in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
            for column in range(table.shape[1]):
                sums[row, column] += table[np.uint32(sender[link]), column]
        for column in range(table.shape[1]):
            sums[row, column] *= factors[row, 0]
