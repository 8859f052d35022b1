"""Loops for `sim.neighbours`. A row of `points` begins with its position, and distances are taken in float64."""

import numpy as np

from gnn.kernels.compiling import kernel


@kernel
def _squared_distance(points: np.ndarray, i: int, j: int, dimensions: int) -> float:
    x = np.float64(points[i, 0]) - points[j, 0]
    y = np.float64(points[i, 1]) - points[j, 1] if dimensions > 1 else 0.0
    if dimensions < 3:
        return x * x + y * y
    z = np.float64(points[i, 2]) - points[j, 2]
    return x * x + y * y + z * z


@kernel
def lengths(points: np.ndarray, dimensions: int, receiver: np.ndarray, sender: np.ndarray) -> np.ndarray:
    out = np.empty(len(sender))
    for link in range(len(sender)):
        out[link] = np.sqrt(_squared_distance(points, np.uint32(receiver[link]), np.uint32(sender[link]), dimensions))
    return out


@kernel
def cells(points: np.ndarray, dimensions: int, group: np.ndarray, own: int, size: float, side: int) -> np.ndarray:
    """Gives the number of each row's cell, in a grid around the first row of its episode, which is its `group`."""
    rows_a_group = own // (group[own - 1] + 1)
    out = group.copy()
    for axis in range(dimensions - 1, -1, -1):
        for row in range(len(points)):
            offset = np.float64(points[row, axis]) - points[group[row] * rows_a_group, axis]
            out[row] = out[row] * side + np.int64(min(side - 2.0, max(1.0, offset / size + side // 2)))
    return out


@kernel
def _runs(cell: np.ndarray, by_cell: np.ndarray, bands: np.ndarray) -> tuple[np.ndarray, int]:
    """The cells around a row are a few runs of the sorted rows. Gives their ends [rows, bands, 2] and total length."""
    rows = len(cell)
    ordered = np.empty(rows + 1, np.int64)
    for k in range(rows):
        ordered[k] = cell[by_cell[k]]
    ordered[rows] = 2**63 - 1
    runs = np.empty((rows, len(bands), 2), np.uint32)
    total = 0
    for band in range(len(bands)):
        low = high = 0
        for k in range(rows):
            middle = ordered[k] + bands[band]
            while ordered[low] < middle - 1:
                low += 1
            while ordered[high] <= middle + 1:
                high += 1
            runs[by_cell[k], band, 0], runs[by_cell[k], band, 1] = low, high
            total += high - low
    return runs, total


@kernel
def pairs(
    points: np.ndarray,
    dimensions: int,
    cell: np.ndarray,
    by_cell: np.ndarray,
    bands: np.ndarray,
    by_node: np.ndarray,
    own: int,
    reach: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Lists the pairs by sender and then sorts them stably by receiver, which leaves each one's senders in order."""
    rows = len(cell)
    runs, most = _runs(cell, by_cell, bands)
    sorted_points = np.zeros((3, rows))
    for axis in range(dimensions):
        for k in range(rows):
            sorted_points[axis, k] = points[by_cell[k], axis]
    xs = sorted_points[0]
    ys = sorted_points[1]
    zs = sorted_points[2]
    hits = np.empty(most + 1, np.uint32)
    ends = np.empty(rows, np.uint64)
    found = np.uint64(0)
    for rank in range(rows):
        j = by_node[rank]
        x = np.float64(points[j, 0])
        y = np.float64(points[j, 1]) if dimensions > 1 else 0.0
        z = np.float64(points[j, 2]) if dimensions > 2 else 0.0
        for band in range(len(bands)):
            for k in range(runs[j, band, 0], runs[j, band, 1]):
                i = by_cell[k]
                squared = (xs[k] - x) ** 2 + (ys[k] - y) ** 2
                if dimensions > 2:
                    squared += (zs[k] - z) ** 2
                hits[found] = i
                found += np.uint64((squared <= reach * reach) & (i < own) & (i != j))
        ends[rank] = found

    starts = np.zeros(own + 2, np.int32)
    for hit in range(found):
        starts[hits[hit] + np.uint32(2)] += 1
    for i in range(own):
        starts[i + 2] += starts[i + 1]
    receiver, sender = np.empty(found, np.int32), np.empty(found, np.int32)
    first = np.uint64(0)
    for rank in range(rows):
        for hit in range(first, ends[rank]):
            place = np.uint32(starts[hits[hit] + np.uint32(1)])
            receiver[place], sender[place] = hits[hit], by_node[rank]
            starts[hits[hit] + np.uint32(1)] += 1
        first = ends[rank]
    return starts[: own + 1], receiver, sender


@kernel
def drift(points: np.ndarray, anchor: np.ndarray, common: np.ndarray) -> float:
    """Writes each episode's common move, which is the mean over a sample of its rows, into `common`."""
    episodes, dimensions = common.shape
    nodes = len(points) // episodes
    furthest = 0.0
    for episode in range(episodes):
        now = points[episode * nodes : (episode + 1) * nodes]
        then = anchor[episode * nodes : (episode + 1) * nodes]
        sample = range(0, nodes, 1 + nodes // 64)
        for axis in range(dimensions):
            total = 0.0
            for row in sample:
                total += now[row, axis] - then[row, axis]
            common[episode, axis] = total / len(sample)
        for row in range(nodes):
            x = np.float64(now[row, 0]) - then[row, 0] - common[episode, 0]
            y = np.float64(now[row, 1]) - then[row, 1] - common[episode, 1] if dimensions > 1 else 0.0
            z = np.float64(now[row, 2]) - then[row, 2] - common[episode, 2] if dimensions > 2 else 0.0
            furthest = max(furthest, x * x + y * y + z * z)
    return np.sqrt(furthest)


@kernel
def within(
    points: np.ndarray,
    dimensions: int,
    candidates: tuple[np.ndarray, np.ndarray, np.ndarray],
    is_added: np.ndarray,
    radius: float,
    kept_starts: np.ndarray,
    ends: np.ndarray,
    gaps: np.ndarray,
) -> int:
    """Writes the candidates within the radius into `kept_starts`, which holds zeros, and `ends` [2, links].

    It also writes each episode's shortest link into `gaps`, and returns the number of links.
    """
    starts, receiver, sender = candidates
    kept_receiver, kept_sender = ends[0], ends[1]
    nodes = (len(starts) - 1) // len(gaps)
    kept = np.uint64(0)
    for episode in range(len(gaps)):
        least = np.inf
        for link in range(np.uint32(starts[episode * nodes]), np.uint32(starts[(episode + 1) * nodes])):
            i, j = np.uint32(receiver[link]), np.uint32(sender[link])
            squared = _squared_distance(points, i, j, dimensions)
            least = min(least, squared)
            kept_receiver[kept], kept_sender[kept] = i, j
            kept += np.uint64((squared <= radius * radius) | (len(is_added) > 0 and is_added[link]))
            kept_starts[i + np.uint32(1)] = kept
        gaps[episode] = np.sqrt(least) if least <= radius * radius else np.inf
    for row in range(len(starts) - 1):
        kept_starts[row + 1] = max(kept_starts[row], kept_starts[row + 1])
    return int(kept)
