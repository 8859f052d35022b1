"""The compiled neighbour search. Positions are the first two columns of [rows, 4]; distances are taken in float64."""

import numpy as np

from agents.kernel import kernel

SIDE = 2**22  # cells along each axis. Nodes beyond the edge share its cells, which is slow but right


@kernel
def cells(positions: np.ndarray, episode: np.ndarray, size: float) -> np.ndarray:
    """Each row's cell, numbered so that neighbours along x are consecutive."""
    out = np.empty(len(positions), np.int64)
    for row in range(len(positions)):
        x = np.int64(min(SIDE - 2.0, max(1.0, positions[row, 0] / size + SIDE // 2)))
        y = np.int64(min(SIDE - 2.0, max(1.0, positions[row, 1] / size + SIDE // 2)))
        out[row] = (episode[row] * SIDE + y) * SIDE + x
    return out


@kernel
def pairs(
    positions: np.ndarray, cell: np.ndarray, by_cell: np.ndarray, by_node: np.ndarray, own: int, reach: float
) -> tuple[np.ndarray, ...]:
    """`starts`, `receiver` and `sender` of all pairs within `reach` whose receiver is one of the first `own` rows."""
    rows = len(cell)
    x, y, ordered = np.empty(rows), np.empty(rows), np.empty(rows + 1, np.int64)
    for k in range(rows):
        x[k], y[k], ordered[k] = positions[by_cell[k], 0], positions[by_cell[k], 1], cell[by_cell[k]]
    ordered[rows] = 2**63 - 1
    # The nine cells around a row are three runs of the sorted rows, whose ends only ever move forward.
    runs, most = np.empty((rows, 3, 2), np.uint32), 0
    for band in range(3):
        low = high = 0
        for k in range(rows):
            middle = ordered[k] + (band - 1) * SIDE
            while ordered[low] < middle - 1:
                low += 1
            while ordered[high] <= middle + 1:
                high += 1
            runs[by_cell[k], band, 0], runs[by_cell[k], band, 1] = low, high
            most += high - low
    # Listing by sender and then sorting stably by receiver leaves each receiver's senders in order.
    hits, ends, found = np.empty(most + 1, np.uint32), np.empty(rows, np.uint64), np.uint64(0)
    for rank in range(rows):
        j = by_node[rank]
        at_x, at_y = np.float64(positions[j, 0]), np.float64(positions[j, 1])
        for band in range(3):
            for k in range(runs[j, band, 0], runs[j, band, 1]):
                i, dx, dy = by_cell[k], x[k] - at_x, y[k] - at_y
                hits[found] = i
                found += np.uint64((dx * dx + dy * dy <= reach * reach) & (i < own) & (i != j))
        ends[rank] = found
    starts = np.zeros(own + 2, np.int32)
    for hit in range(found):
        starts[hits[hit] + np.uint32(2)] += 1
    for i in range(own):
        starts[i + 2] += starts[i + 1]
    receiver, sender, first = np.empty(found, np.int32), np.empty(found, np.int32), np.uint64(0)
    for rank in range(rows):
        for hit in range(first, ends[rank]):
            place = np.uint32(starts[hits[hit] + np.uint32(1)])
            receiver[place], sender[place] = hits[hit], by_node[rank]
            starts[hits[hit] + np.uint32(1)] += 1
        first = ends[rank]
    return starts[: own + 1], receiver, sender


@kernel
def drift(positions: np.ndarray, anchor: np.ndarray, episode: np.ndarray, episodes: int) -> float:
    """The furthest that any row has moved from `anchor`, beyond the mean move of a sample of its episode."""
    mean = np.zeros((episodes, 3))
    for row in range(0, len(positions), 1 + len(positions) // (64 * episodes)):
        for axis in range(2):
            mean[episode[row], axis] += positions[row, axis] - anchor[row, axis]
        mean[episode[row], 2] += 1
    for e in range(episodes):
        for axis in range(2):
            mean[e, axis] /= max(1.0, mean[e, 2])
    furthest = 0.0
    for row in range(len(positions)):
        e = np.uint64(episode[row])
        x = np.float64(positions[row, 0]) - anchor[row, 0] - mean[e, 0]
        y = np.float64(positions[row, 1]) - anchor[row, 1] - mean[e, 1]
        furthest = max(furthest, x * x + y * y)
    return np.sqrt(furthest)


@kernel
def within(
    positions: np.ndarray, near: tuple[np.ndarray, ...], always: np.ndarray, radius: float, episodes: int
) -> tuple[np.ndarray, ...]:
    """`starts`, `receiver` and `sender` of those `near` links that are no longer than `radius`, or `always` there.

    Also the shortest of each episode, at most `radius`. `always` has an entry for each link, or none.
    """
    starts, receiver, sender = near
    nodes, gaps, kept = (len(starts) - 1) // episodes, np.empty(episodes), np.uint64(0)
    ends = np.zeros(len(starts), np.int32)
    kept_receiver, kept_sender = np.empty(len(sender) + 1, np.int32), np.empty(len(sender) + 1, np.int32)
    for episode in range(episodes):
        least = radius * radius
        for link in range(np.uint32(starts[episode * nodes]), np.uint32(starts[(episode + 1) * nodes])):
            i, j = np.uint32(receiver[link]), np.uint32(sender[link])
            x, y = np.float64(positions[i, 0]) - positions[j, 0], np.float64(positions[i, 1]) - positions[j, 1]
            squared = x * x + y * y
            least = min(least, squared)
            kept_receiver[kept], kept_sender[kept] = i, j
            kept += np.uint64((squared <= radius * radius) | (len(always) > 0 and always[link]))
            ends[i + np.uint32(1)] = kept
        gaps[episode] = np.sqrt(least)
    for row in range(len(ends) - 1):
        ends[row + 1] = max(ends[row], ends[row + 1])
    return ends, kept_receiver[:kept], kept_sender[:kept], gaps


@kernel
def across(
    starts: np.ndarray, sender: np.ndarray, edge: np.ndarray, slot: np.ndarray, peers: int
) -> tuple[np.ndarray, ...]:
    """Which of the rows at the `edge` have a link from each peer, how many links each peer has, and which ghosts any.

    The ghosts follow the block's own rows, and `slot` is the peer of each.
    """
    talks, linked = np.zeros((peers, len(edge)), np.bool_), np.zeros(peers, np.int64)
    own, heard = len(starts) - 1, np.zeros(len(slot), np.bool_)
    for k, row in enumerate(edge):
        for link in range(starts[row], starts[row + 1]):
            if sender[link] >= own:
                peer = slot[sender[link] - own]
                talks[peer, k], heard[sender[link] - own] = True, True
                linked[peer] += 1
    return talks, linked, heard
