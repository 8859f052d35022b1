"""Messages that wait, and how those of two steps are merged."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from agents.kernel import kernel
from gnn.inbox import Fields
from sim.draws import Rows
from sim.links.kernels import gather
from sim.links.linkset import LinkSet

Pile = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""A mail's `starts`, `receiver`, `sender`, `sent` and `due`."""


@dataclass(slots=True)
class Mail:
    """`links` name rows of `table`, which needed `height` rows when it was last trimmed.

    The steps when the messages were `sent` and are `due` are int32: [links], or [1] where all have the same.
    """

    table: Fields
    links: LinkSet
    sent: np.ndarray
    due: np.ndarray
    height: int

    def trimmed(self) -> "Mail":
        """Without the rows of the table that no link reads, once they may be most of it."""
        if len(self.links.senders) <= 3 * self.height:
            return self
        used, sender = _renumbered(self.links.sender, len(self.links.senders))
        links = replace(self.links, senders=self.links.senders[used], sender=sender)
        table = {name: values.index_select(0, torch.from_numpy(used)) for name, values in self.table.items()}
        return Mail(table, links, self.sent, self.due, len(used))

    def emptied(self) -> "Mail":
        return Mail(self.table, self.links.select(np.zeros(len(self.links), bool)), self.sent[:0], self.due[:0], 0)

    @property
    def pile(self) -> Pile:
        return self.links.starts, self.links.receiver, self.links.sender, self.sent, self.due


def sorted_out(first: Mail, second: Mail, since: int, step: int) -> tuple[Mail, Mail]:
    """For each receiver and sender, the first message that is due from `since` to `step`; and all that are due later.

    In both, a receiver's messages keep their order, with those of `first` before those of `second`.
    """
    receivers, senders = first.links.receivers, Rows.joined([first.links.senders, second.links.senders])
    tables = [mail.table for mail in (first, second) if mail.table]
    table = {name: torch.cat([own[name] for own in tables]) for name in first.table or second.table}
    weighted = first.links.weight is not None or second.links.weight is not None
    weights = np.concatenate([first.links.weights(), second.links.weights()]) if weighted else None

    def mail(starts: np.ndarray, columns: np.ndarray) -> Mail:
        weight = None if weights is None else gather(weights, columns[4])
        links = LinkSet(receivers, senders, starts, columns[0], columns[1], weight)
        return Mail(table, links, columns[2], columns[3], max(first.height, second.height))

    starts, now, later = _sort_out(first.pile, second.pile, len(first.links.senders), senders.node, since, step)
    return mail(starts[0], now), mail(starts[1], later)


@kernel
def _sort_out(
    first: Pile, second: Pile, height: int, node: np.ndarray, since: int, step: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `starts` [2, rows + 1] of the messages for now and of those for later, and the columns of each.

    The second pile's links follow the first's, and its senders the first's `height` rows of table.
    """
    rows, links, nodes = len(first[0]) - 1, len(first[2]), 0
    begins, both = np.empty((2, rows + 1), np.uint32), np.empty((4, links + len(second[2])), np.int32)
    _lay(first, begins[0], both, 0, 0)
    _lay(second, begins[1], both, links, height)
    for row in range(len(node)):
        nodes = max(nodes, node[row] + 1)
    starts, chosen = np.zeros((2, rows + 1), np.int32), np.empty((2, both.shape[1] + 1), np.uint32)
    last_heard_by, now, later = np.zeros(nodes, np.int32), np.uint64(0), np.uint64(0)
    for row in range(rows):
        for pile in range(2):
            for link in range(begins[pile, row], begins[pile, row + 1]):
                who, due = np.uint32(node[np.uint32(both[1, link])]), both[3, link]
                mark, before = (row + 1) * ((since <= due) & (due <= step)), last_heard_by[who]
                last_heard_by[who] = max(before, mark)
                chosen[0, now] = chosen[1, later] = link
                now, later = now + np.uint64(mark > before), later + np.uint64(due > step)
        starts[0, row + 1], starts[1, row + 1] = now, later
    return starts, _columns(both, chosen[0, :now]), _columns(both, chosen[1, :later])


@kernel
def _lay(pile: Pile, begins: np.ndarray, both: np.ndarray, at: int, height: int) -> None:
    """Writes the pile's links into `both` from `at` on, and where each row's begin into `begins`."""
    starts, receiver, sender, sent, due = pile
    for row in range(len(starts)):
        begins[row] = starts[row] + at
    for number, (column, offset) in enumerate(((receiver, 0), (sender, height), (sent, 0), (due, 0))):
        out = both[number, at : at + len(sender)]
        if len(column) == 1:
            out[:] = column[0] + offset
        else:
            for link in range(len(out)):
                out[link] = column[link] + offset


@kernel
def _columns(both: np.ndarray, links: np.ndarray) -> np.ndarray:
    """[5, links]: the receiver, sender, sent and due of these links, and their own numbers."""
    out = np.empty((5, len(links)), np.int32)
    for column in range(4):
        for k in range(len(links)):
            out[column, k] = both[column, links[k]]
    for k in range(len(links)):
        out[4, k] = links[k]
    return out


@kernel
def _renumbered(sender: np.ndarray, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that `sender` names, and its entries as places among those."""
    place, used, count = np.zeros(rows, np.int32), np.empty(rows + 1, np.int64), 0
    for row in sender:
        place[np.uint32(row)] = 1
    for row in range(rows):
        used[count], wanted, place[row] = row, place[row], count
        count += wanted
    renumbered = np.empty_like(sender)
    for link in range(len(sender)):
        renumbered[link] = place[np.uint32(sender[link])]
    return used[:count], renumbered
