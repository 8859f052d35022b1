"""Loops for the delay buffer."""

import numpy as np

from gnn.kernels.compiling import kernel

Columns = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""The `starts`, `receiver`, `sender`, `sent` and `due` of some messages. The last two may hold one value for all."""


@kernel
def due_and_later(
    first: Columns, second: Columns, sender_offset: int, node: np.ndarray, since: int, step: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gives the `starts` [2, rows + 1] of the messages for now and of those for later, and the `_columns` of each.

    The links of `second` follow those of `first`, and its senders are moved down by `sender_offset` rows.
    """
    rows = len(first[0]) - 1
    links = len(first[2])
    begins = np.empty((2, rows + 1), np.uint32)
    both = np.empty((4, links + len(second[2])), np.int32)
    _lay_out(first, begins[0], both, 0, 0)
    _lay_out(second, begins[1], both, links, sender_offset)
    nodes = 0
    for row in range(len(node)):
        nodes = max(nodes, node[row] + 1)

    starts = np.zeros((2, rows + 1), np.int32)
    chosen = np.empty((2, both.shape[1] + 1), np.uint32)
    last_heard_by = np.zeros(nodes, np.int32)  # one more than the last row that took a message from each node
    now = later = np.uint64(0)
    for row in range(rows):
        for part in range(2):
            for link in range(begins[part, row], begins[part, row + 1]):
                sender = np.uint32(node[np.uint32(both[1, link])])
                due = both[3, link]
                mark = (row + 1) * ((since <= due) & (due <= step))
                before = last_heard_by[sender]
                last_heard_by[sender] = max(before, mark)
                chosen[0, now] = chosen[1, later] = link
                now += np.uint64(mark > before)
                later += np.uint64(due > step)
        starts[0, row + 1], starts[1, row + 1] = now, later
    return starts, _columns(both, chosen[0, :now]), _columns(both, chosen[1, :later])


@kernel
def _lay_out(messages: Columns, begins: np.ndarray, both: np.ndarray, at: int, sender_offset: int) -> None:
    """Writes the messages into `both` from the column `at` on, and where each row's begin into `begins`."""
    starts, receiver, sender, sent, due = messages
    for row in range(len(starts)):
        begins[row] = starts[row] + at
    for number, (column, offset) in enumerate(((receiver, 0), (sender, sender_offset), (sent, 0), (due, 0))):
        out = both[number, at : at + len(sender)]
        if len(column) == 1:
            out[:] = column[0] + offset
        else:
            for link in range(len(out)):
                out[link] = column[link] + offset


@kernel
def _columns(both: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Gives [5, links]: the receiver, sender, sent and due of these links, and their own numbers."""
    out = np.empty((5, len(links)), np.int32)
    for column in range(4):
        for k in range(len(links)):
            out[column, k] = both[column, links[k]]
    for k in range(len(links)):
        out[4, k] = links[k]
    return out


@kernel
def unique(sender: np.ndarray, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Gives the rows that `sender` names, and each of its entries as a place among those."""
    place = np.zeros(rows, np.int32)
    for row in sender:
        place[np.uint32(row)] = 1
    used = np.empty(rows + 1, np.int32)
    count = 0
    for row in range(rows):
        is_named = place[row]
        used[count] = row
        place[row] = count
        count += is_named
    renumbered = np.empty_like(sender)
    for link in range(len(sender)):
        renumbered[link] = place[np.uint32(sender[link])]
    return used[:count], renumbered
