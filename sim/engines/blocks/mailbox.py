"""Where delayed messages wait, at the receiver."""

from dataclasses import replace

import numpy as np
import torch

from sim.draws import Rows
from sim.engines.blocks.mail import Mail, merged
from sim.engines.bookmark import restored_rows, saved_rows
from sim.engines.chunk import Table, stacked, taken
from sim.links.linkset import LinkSet


class Mailbox:
    """Gives a receiver the newest message that arrives from each sender, or else the last one, for `hold` steps."""

    def __init__(self, hold: int) -> None:
        self.hold = hold
        self.waiting: dict[int, list[Mail]] = {}
        self.held: Mail | None = None

    def collect(self, mail: Mail, step: int, delay: np.ndarray | int) -> Mail:
        """Take in what was sent in this step, and give what is heard in it."""
        parts = (
            [Mail(mail.table, mail.links, step, step + delay)] if isinstance(delay, int) else mail.by_delay(step, delay)
        )
        for part in parts:
            self.waiting.setdefault(int(part.due), []).append(part)
        offers = self.waiting.pop(step, [])[::-1]
        if self.held is not None:
            offers.append(self.held.select(np.full(len(self.held.links), step - self.hold) <= self.held.due))
        if not offers:
            return mail.select(np.zeros(len(mail.links), bool))
        heard = offers[0] if len(offers) == 1 else merged(offers)
        if self.hold:
            self.held = heard.compacted()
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
