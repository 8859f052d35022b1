"""Messages that wait, and how batches of them are split and merged."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch

from agents.kernel import kernel
from gnn.inbox import Fields
from sim.draws import Rows
from sim.links.kernels import compress, gather
from sim.links.linkset import LinkSet


@dataclass(slots=True)
class Mail:
    """`links` name rows of `table`. The steps when the messages were `sent` and are `due` are one, or one a link."""

    table: Fields
    links: LinkSet
    sent: np.ndarray | int
    due: np.ndarray | int

    def select(self, mask: np.ndarray) -> "Mail":
        sent, due = (when if isinstance(when, int) else compress(when, mask) for when in (self.sent, self.due))
        return Mail(self.table, self.links.select(mask), sent, due)

    def by_delay(self, step: int, delay: np.ndarray) -> Iterator["Mail"]:
        """A part for each delay that occurs."""
        links = self.links
        delays, bounds, starts, receiver, sender, order = _sorted(
            delay, len(links.receivers), links.receiver, links.sender
        )
        for k, (rounds, low, high) in enumerate(
            zip(delays.tolist(), bounds.tolist(), bounds[1:].tolist(), strict=False)
        ):
            weight = None if links.weight is None else gather(links.weight, order[low:high])
            part = LinkSet(links.receivers, links.senders, starts[k], receiver[low:high], sender[low:high], weight)
            yield Mail(self.table, part, step, step + rounds)

    def compacted(self) -> "Mail":
        """Without the rows of the table that no link reads."""
        used, sender = _renumbered(self.links.sender, len(self.links.senders))
        links = replace(self.links, senders=self.links.senders[used], sender=sender, positions=None)
        table = {name: values.index_select(0, torch.from_numpy(used)) for name, values in self.table.items()}
        return Mail(table, links, self.sent, self.due)


def merged(offers: list[Mail]) -> Mail:
    """For each receiver and sender, the message of the first offer that has one."""
    sets = [mail.links for mail in offers]
    senders, heights = Rows.joined([links.senders for links in sets]), np.array([len(links.senders) for links in sets])
    every = np.concatenate([links.starts for links in sets]), np.concatenate([links.sender for links in sets])
    starts, receiver, sender, chosen, offer = _first_offers(*every, heights, senders.node)

    def column(parts: list) -> np.ndarray:
        if all(isinstance(part, int) for part in parts):
            return gather(np.array(parts), offer)
        spread = [
            np.full(len(links), part) if isinstance(part, int) else part
            for part, links in zip(parts, sets, strict=True)
        ]
        return gather(np.concatenate(spread), chosen)

    links = LinkSet(sets[0].receivers, senders, starts, receiver, sender)
    if any(part.weight is not None for part in sets):
        links.weight = column([part.weights() for part in sets])
    table = {name: torch.cat([mail.table[name] for mail in offers]) for name in offers[0].table}
    dues = [mail.due for mail in offers]
    same_due = all(isinstance(due, int) and due == dues[0] for due in dues)
    return Mail(table, links, column([mail.sent for mail in offers]), dues[0] if same_due else column(dues))


@kernel
def _sorted(delay: np.ndarray, rows: int, receiver: np.ndarray, sender: np.ndarray) -> tuple[np.ndarray, ...]:
    """A stable counting sort: the delays that occur, their bounds, their `starts`, and the links in that order."""
    longest = 0
    for rounds in delay:
        longest = max(longest, rounds)
    slot = np.zeros(longest + 1, np.int64)
    for rounds in delay:
        slot[np.uint64(rounds)] += 1
    delays, bounds, count = np.empty(longest + 1, np.int64), np.zeros(longest + 2, np.int64), 0
    for rounds in range(longest + 1):
        if slot[rounds]:
            delays[count], bounds[count + 1], slot[rounds] = rounds, bounds[count] + slot[rounds], count
            count += 1
    starts, filled = np.zeros((count, rows + 1), np.int32), np.zeros(count, np.int64)
    out_receiver, out_sender, order = np.empty_like(receiver), np.empty_like(sender), np.empty_like(sender)
    for link in range(len(delay)):
        k = np.uint64(slot[np.uint64(delay[link])])
        place = np.uint64(bounds[k] + filled[k])
        out_receiver[place], out_sender[place], order[place] = receiver[link], sender[link], link
        filled[k] += 1
        starts[k, np.uint32(receiver[link] + 1)] = filled[k]
    for part in range(count):
        for row in range(rows):
            starts[part, row + 1] = max(starts[part, row], starts[part, row + 1])
    return delays[:count], bounds[: count + 1], starts, out_receiver, out_sender, order


@kernel
def _first_offers(starts: np.ndarray, sender: np.ndarray, heights: np.ndarray, node: np.ndarray) -> tuple:
    """The offers' `starts`, `sender` and table rows come end to end; each has `heights` rows of table.

    Gives the merged `starts`, `receiver` and `sender`, and which link and offer each came from.
    """
    offers, nodes = len(heights), 1
    rows = len(starts) // offers - 1
    for number in node:
        nodes = max(nodes, number + 1)
    heard_by, ends, kept = np.full(nodes, -1, np.int32), np.zeros(rows + 1, np.int32), np.uint64(0)
    out = np.empty((4, len(sender) + 1), np.int32)
    for row in range(rows):
        first_link = first_row = 0
        for offer in range(offers):
            at = offer * (rows + 1)
            for link in range(np.uint64(first_link + starts[at + row]), np.uint64(first_link + starts[at + row + 1])):
                table_row = np.uint32(first_row + sender[link])
                out[0, kept], out[1, kept], out[2, kept], out[3, kept] = row, table_row, link, offer
                kept += np.uint64(heard_by[np.uint32(node[table_row])] != row)
                heard_by[np.uint32(node[table_row])] = row
            first_link, first_row = first_link + starts[at + rows], first_row + heights[offer]
        ends[row + 1] = kept
    return ends, out[0, :kept], out[1, :kept], out[2, :kept], out[3, :kept]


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
