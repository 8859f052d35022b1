"""Small loops over links and rows. They avoid branches, which random fates would defeat."""

import numpy as np

from gnn.kernels.compiling import kernel


@kernel
def without(receiver: np.ndarray, sender: np.ndarray, dropped: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> int:
    """Writes the links that are not dropped into `starts`, which holds zeros, and `ends`. Returns their number."""
    kept_receiver, kept_sender = ends[0], ends[1]
    kept = np.uint64(0)
    for link in range(len(dropped)):
        row = receiver[link]
        kept_receiver[kept] = row
        kept_sender[kept] = sender[link]
        kept += np.uint64(not dropped[link])
        starts[np.uint32(row) + np.uint32(1)] = kept
    for row in range(len(starts) - 1):
        starts[row + 1] = max(starts[row], starts[row + 1])
    return int(kept)


@kernel
def remaining(values: np.ndarray, dropped: np.ndarray) -> np.ndarray:
    out = np.empty(len(dropped) + 1, values.dtype)
    kept = np.uint64(0)
    for k in range(len(dropped)):
        out[kept] = values[k]
        kept += np.uint64(not dropped[k])
    return out[:kept]


@kernel
def gather(values: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Gives `values[index]`, which numpy and torch take several times as long for."""
    out = np.empty(len(index), values.dtype)
    for k in range(len(index)):
        out[k] = values[np.uint32(index[k])]
    return out


@kernel
def sums_by_group(receiver: np.ndarray, group: np.ndarray, groups: int, values: np.ndarray) -> np.ndarray:
    """Takes one receiver's links at a time. Only the totals that it uses are cleared, so many groups cost nothing."""
    out = np.empty_like(values)
    totals = np.empty(groups, values.dtype)
    first = 0
    while first < len(receiver):
        end = first
        while end < len(receiver) and receiver[end] == receiver[first]:
            totals[group[end]] = 0
            end += 1
        for link in range(first, end):
            totals[group[link]] += values[link]
        for link in range(first, end):
            out[link] = totals[group[link]]
        first = end
    return out


@kernel
def from_ghosts(
    starts: np.ndarray, sender: np.ndarray, edge: np.ndarray, ghost_peer: np.ndarray, peers: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Looks at the links from ghosts, which all lead into the rows at a block's `edge`.

    Gives which of those rows hear each peer [peers, edge], which ghosts are heard, and the number of such links.
    """
    own = len(starts) - 1
    hears = np.zeros((peers, len(edge)), np.bool_)
    heard = np.zeros(len(ghost_peer), np.bool_)
    count = 0
    for k, row in enumerate(edge):
        for link in range(starts[row], starts[row + 1]):
            ghost = sender[link] - own
            if ghost >= 0:
                hears[ghost_peer[ghost], k] = heard[ghost] = True
                count += 1
    return hears, np.flatnonzero(heard), count


@kernel
def all_finite(values: np.ndarray) -> bool:
    finite = True
    for value in values.flat:
        finite &= np.isfinite(value)
    return finite


@kernel
def find(indptr: np.ndarray, indices: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Gives the place of each (row, column) in a CSR matrix with sorted indices, or the place past its last entry."""
    out = np.empty(len(rows), np.int64)
    for k in range(len(rows)):
        end = np.int64(indptr[rows[k] + 1])
        low = np.int64(indptr[rows[k]])
        high = end
        while low < high:
            middle = (low + high) >> 1
            below = indices[middle] < columns[k]
            low, high = (middle + 1 if below else low), (high if below else middle)
        out[k] = low if low < end and indices[low] == columns[k] else len(indices)
    return out


@kernel
def write_fates(
    log: np.ndarray,
    at: int,
    low: int,
    high: int,
    episodes: np.ndarray,
    receivers: np.ndarray,
    senders: np.ndarray,
    receiver: np.ndarray,
    sender: np.ndarray,
    causes: np.ndarray,
    losses: np.ndarray,
    delay: np.ndarray,
    step: int,
    round: int,
) -> None:
    """Writes the messages on the links `low:high` as columns of `log`, from the column `at` on.

    Their fate is 1 if they have a cause of loss, and otherwise 0.

    losses  [models, links], the messages that each of the link models in `causes` lost
    delay   [links], or [1] if all have the same
    """
    count = high - low
    span = slice(at, at + count)
    receiver, sender = receiver[low:high], sender[low:high]
    log[0, span] = step
    log[1, span] = round
    episode_column = log[2, span]
    receiver_column = log[3, span]
    sender_column = log[4, span]
    for k in range(count):
        episode_column[k] = episodes[np.uint32(receiver[k])]
        receiver_column[k] = receivers[np.uint32(receiver[k])]
        sender_column[k] = senders[np.uint32(sender[k])]
    fate_column = log[5, span]
    delay_column = log[6, span]
    cause_column = log[7, span]
    if len(delay) == 1:
        delay_column[:] = delay[0]
    else:
        for k in range(count):
            delay_column[k] = delay[np.uint64(low + k)]
    cause_column[:] = -1
    for model in range(len(causes) - 1, -1, -1):
        lost = losses[model, low:high]
        key = causes[model]
        for k in range(count):
            cause_column[k] += lost[k] * (key - cause_column[k])
    for k in range(count):
        fate_column[k] = cause_column[k] >= 0
