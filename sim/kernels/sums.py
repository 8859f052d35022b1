"""Loops for `sim.simulator.sums`. The links into row i are `starts[i]:starts[i + 1]`, and link k reads `source[k]`.

An empty `source` means that each link has a row of its own, and an empty `weight` that all weigh 1.
"""

import numpy as np

from gnn.kernels.compiling import kernel
from gnn.kernels.lanes import count, filled, load, store


@kernel
def sums(
    starts: np.ndarray,
    source: np.ndarray,
    weight: np.ndarray,
    scale: float,
    mean: bool,
    table: np.ndarray,
    out: np.ndarray,
) -> None:
    """Writes each row's weighted sum, divided by the `scale` and, for a `mean`, by its number of links."""
    for column in range(0, table.shape[1], count(table)):
        for row in range(len(out)):
            total = filled(table, 0)
            for link in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
                values = load(table, _source(source, link), column)
                total = total + (filled(table, weight[link]) * values if len(weight) else values)
            store(out, row, column, total * filled(table, _factor(starts, row, scale, mean)))


@kernel
def sums_transposed(
    starts: np.ndarray, source: np.ndarray, weight: np.ndarray, scale: float, mean: bool, rows: int, given: np.ndarray
) -> np.ndarray:
    """Hands what is `given` for each row of `sums` back along its links, to a table of so many `rows`."""
    out = _whole_lanes(rows, given)
    for column in range(0, given.shape[1], count(given)):
        for row in range(len(given)):
            values = load(given, row, column) * filled(given, _factor(starts, row, scale, mean))
            for link in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
                share = filled(given, weight[link]) * values if len(weight) else values
                store(out, _source(source, link), column, load(out, _source(source, link), column) + share)
    return _narrowed(out, given.shape[1])


@kernel
def taken(index: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    """Writes `table[index]`."""
    for column in range(0, table.shape[1], count(table)):
        for link in range(len(index)):
            store(out, link, column, load(table, np.uint32(index[link]), column))


@kernel
def taken_transposed(index: np.ndarray, rows: int, given: np.ndarray) -> np.ndarray:
    """Adds what is `given` for each link to the row that `index` names, in a table of so many `rows`."""
    out = _whole_lanes(rows, given)
    for column in range(0, given.shape[1], count(given)):
        for link in range(len(index)):
            row = np.uint32(index[link])
            store(out, row, column, load(out, row, column) + load(given, link, column))
    return _narrowed(out, given.shape[1])


@kernel
def _source(source: np.ndarray, link: np.uint32) -> np.uint32:
    return np.uint32(source[link]) if len(source) else np.uint32(link)


@kernel
def _factor(starts: np.ndarray, row: int, scale: float, mean: bool) -> float:
    return 1 / (scale * max(1, (starts[row + 1] - starts[row]) * mean))


@kernel
def _whole_lanes(rows: int, like: np.ndarray) -> np.ndarray:
    """Gives zeros whose rows fill whole registers. In narrower ones, reading a row waits for the last write."""
    return np.zeros((rows, -(-like.shape[1] // count(like)) * count(like)), like.dtype)


@kernel
def _narrowed(table: np.ndarray, width: int) -> np.ndarray:
    out = np.empty((len(table), width), table.dtype)
    for column in range(0, width, count(out)):
        for row in range(len(out)):
            store(out, row, column, load(table, row, column))
    return out
