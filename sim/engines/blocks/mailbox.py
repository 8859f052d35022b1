"""Where delayed messages wait, at the receiver."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from agents.kernel import kernel
from gnn.inbox import Fields
from sim.draws import Rows
from sim.engines.bookmark import restored_rows, saved_rows
from sim.engines.chunk import Table, stacked, taken
from sim.links.linkset import LinkSet


@dataclass(slots=True)
class Mail:
    """Messages: `links` name rows of `table`. The steps when they were `sent` and are `due` are one, or one a link."""

    table: Fields
    links: LinkSet
    sent: np.ndarray | int
    due: np.ndarray | int

    def select(self, mask: np.ndarray) -> "Mail":
        sent, due = (when if isinstance(when, int) else when.compress(mask) for when in (self.sent, self.due))
        return Mail(self.table, self.links.select(mask), sent, due)


class Mailbox:
    """Gives a receiver the newest message that arrives from each sender, or else the last one, for `hold` steps."""

    def __init__(self, hold: int) -> None:
        self.hold = hold
        self.waiting: dict[int, list[Mail]] = {}
        self.held: Mail | None = None

    def collect(self, mail: Mail, step: int) -> Mail:
        """Take in what was sent in this step, and give what is heard in it."""
        if isinstance(mail.due, int):
            self.waiting.setdefault(mail.due, []).append(mail)
        else:
            for due in (step + np.flatnonzero(np.bincount(mail.due - step))).tolist():
                self.waiting.setdefault(due, []).append(replace(mail, due=due).select(mail.due == due))
        offers = self.waiting.pop(step, [])[::-1]
        if self.held is not None:
            offers.append(self.held.select(np.broadcast_to(self.held.due, len(self.held.links)) + self.hold >= step))
        if not offers:
            return mail.select(np.zeros(len(mail.links), bool))
        heard = offers[0] if len(offers) == 1 else _merged(offers)
        if self.hold:
            index = torch.from_numpy(heard.links.sender)
            table = {name: values.index_select(0, index) for name, values in heard.table.items()}
            self.held = Mail(table, heard.links.unshared(), heard.sent, heard.due)
        return heard

    def save(self) -> Table:
        """A row for each message, under its receiver."""
        mails = [(mail, False) for queue in self.waiting.values() for mail in queue]
        tables = []
        for mail, held in mails + ([] if self.held is None else [(self.held, True)]):
            links, index = mail.links, torch.from_numpy(mail.links.sender)
            values = {name: values.index_select(0, index) for name, values in mail.table.items()}
            when = {"sent": mail.sent, "due": mail.due, "held": held}
            facts = {name: np.full(len(links), fact, np.int64) for name, fact in when.items()}
            origin = {"sender": links.senders.node[links.sender], "weight": links.weights()}
            tables.append(saved_rows(links.receivers[links.receiver], values) | facts | origin)
        return stacked(tables)

    def restore(self, table: Table, rows: Rows) -> None:
        """From a table in order of receiver."""
        if not table:
            return
        held = table["held"] == 1
        self.held = _mail(taken(table, held), rows) if self.hold else None
        for sent, due in np.unique(np.column_stack([table["sent"], table["due"]])[~held], axis=0).tolist():
            mail = _mail(taken(table, ~held & (table["sent"] == sent) & (table["due"] == due)), rows)
            self.waiting.setdefault(due, []).append(replace(mail, sent=sent, due=due))


def _mail(table: Table, rows: Rows) -> Mail:
    first = rows.episode[0]
    receiver = np.searchsorted(
        (rows.episode - first) << 32 | rows.node, (table["episode"] - first) << 32 | table["node"]
    )
    links = LinkSet.of(rows, Rows.of(rows.seed, table["episode"], table["sender"]), receiver, np.arange(len(receiver)))
    links.weight = None if (table["weight"] == 1).all() else table["weight"]
    return Mail(restored_rows(table), links, table["sent"], table["due"])


def _merged(offers: list[Mail]) -> Mail:
    """For each receiver and sender, the message of the first offer that has one."""
    sets = [mail.links for mail in offers]
    sizes, senders = [len(links) for links in sets], Rows.joined([links.senders for links in sets])
    offsets = np.cumsum([0, *(len(links.senders) for links in sets)], dtype=np.int32)
    sender = np.concatenate([links.sender + offset for links, offset in zip(sets, offsets, strict=False)])
    starts = np.stack([links.starts for links in sets]) + np.cumsum([0, *sizes[:-1]])[:, None]
    merged_starts, receiver, chosen = _first_offers(starts, senders.node.take(sender))

    def column(parts: list[np.ndarray | int]) -> np.ndarray:
        spread = [np.broadcast_to(part, size) for part, size in zip(parts, sizes, strict=True)]
        return np.concatenate(spread).take(chosen)

    links = LinkSet(sets[0].receivers, senders, merged_starts, receiver, sender.take(chosen))
    if any(part.weight is not None for part in sets):
        links.weight = column([part.weights() for part in sets])
    table = {name: torch.cat([mail.table[name] for mail in offers]) for name in offers[0].table}
    return Mail(table, links, column([mail.sent for mail in offers]), column([mail.due for mail in offers]))


@kernel
def _first_offers(starts: np.ndarray, node: np.ndarray) -> tuple[np.ndarray, ...]:
    """`starts` is [offers, rows + 1], into `node`. Gives the merged `starts` and `receiver`, and the chosen links."""
    rows, nodes = starts.shape[1] - 1, 1
    for link in range(len(node)):
        nodes = max(nodes, node[link] + 1)
    heard_by = np.full(nodes, -1, np.int32)
    merged, receiver = np.zeros(rows + 1, np.int32), np.empty(len(node) + 1, np.int32)
    chosen, kept = np.empty(len(node) + 1, np.int64), np.uint64(0)
    for row in range(rows):
        for offer in range(len(starts)):
            for link in range(np.uint64(starts[offer, row]), np.uint64(starts[offer, row + 1])):
                j = np.uint32(node[link])
                receiver[kept], chosen[kept] = row, link
                kept += np.uint64(heard_by[j] != row)
                heard_by[j] = row
        merged[row + 1] = kept
    return merged, receiver[:kept], chosen[:kept]
