"""Compiled loops over links. They avoid branches, which random fates would defeat."""

import numpy as np

from agents.kernel import kernel


@kernel
def keep(rows: int, receiver: np.ndarray, sender: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, ...]:
    """`starts`, `receiver` and `sender` of the links in `mask`."""
    starts = np.zeros(rows + 1, np.int32)
    kept_receiver, kept_sender = np.empty(len(mask) + 1, np.int32), np.empty(len(mask) + 1, np.int32)
    kept = np.uint64(0)
    for link in range(len(mask)):
        row = receiver[link]
        kept_receiver[kept], kept_sender[kept] = row, sender[link]
        kept += np.uint64(mask[link])
        starts[np.uint32(row) + np.uint32(1)] = kept
    for row in range(rows):
        starts[row + 1] = max(starts[row], starts[row + 1])
    return starts, kept_receiver[:kept], kept_sender[:kept]


@kernel
def distances(positions: np.ndarray, receiver: np.ndarray, sender: np.ndarray) -> np.ndarray:
    out = np.empty(len(sender))
    for link in range(len(sender)):
        i, j = np.uint32(receiver[link]), np.uint32(sender[link])
        x, y = np.float64(positions[i, 0]) - positions[j, 0], np.float64(positions[i, 1]) - positions[j, 1]
        out[link] = np.sqrt(x * x + y * y)
    return out


@kernel
def find(indptr: np.ndarray, indices: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Where each (row, column) stands in a CSR matrix with sorted indices, or −1."""
    out = np.empty(len(rows), np.int64)
    for k in range(len(rows)):
        low, end = np.int64(indptr[rows[k]]), np.int64(indptr[rows[k] + 1])
        high = end
        while low < high:
            middle = (low + high) >> 1
            below = indices[middle] < columns[k]
            low, high = (middle + 1 if below else low), (high if below else middle)
        out[k] = low if low < end and indices[low] == columns[k] else -1
    return out


@kernel
def gather(values: np.ndarray, index: np.ndarray) -> np.ndarray:
    """`values[index]`, which numpy does several times slower for an int32 index."""
    out = np.empty(len(index), values.dtype)
    for k in range(len(index)):
        out[k] = values[np.uint32(index[k])]
    return out


@kernel
def compress(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """`values[mask]`."""
    out, kept = np.empty(len(mask) + 1, values.dtype), np.uint64(0)
    for k in range(len(mask)):
        out[kept] = values[k]
        kept += np.uint64(mask[k])
    return out[:kept]
