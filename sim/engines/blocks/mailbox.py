"""Where delayed messages wait, at the receiver."""

from collections import deque
from dataclasses import replace

import numpy as np
import torch

from gnn.inbox import Fields
from sim.draws import Rows
from sim.engines.blocks.mail import Mail, sorted_out
from sim.engines.bookmark import restored_rows, saved_rows
from sim.engines.chunk import Table, stacked, taken
from sim.links.linkset import LinkSet

NEVER = 2**31 - 1


class Mailbox:
    """Gives a receiver the newest message that arrives from each sender, or else the last one, for `hold` steps.

    Each step's mail is `waiting`, in order, until its first message or one of a later step is due. So a long delay
    costs nothing while it lasts. What is not yet due of the mail that has been opened is `pending`, the newest first.
    """

    def __init__(self, hold: int) -> None:
        self.hold = hold
        self.waiting: deque[Mail] = deque()
        self.openings: deque[int] = deque()
        self.pending: Mail | None = None
        self.held: Mail | None = None

    def collect(self, table: Fields, links: LinkSet, step: int, delay: np.ndarray | int) -> Mail:
        """Take in what was sent in this step, and give what is heard in it."""
        due = np.array(step + delay, np.int32, ndmin=1, copy=None)
        links = links if table else replace(links, senders=links.senders[:0])  # nothing was said
        mail = Mail(table, links, np.array([step], np.int32), due, len(links.senders))
        self._file(mail, step + delay if isinstance(delay, int) else int(due.min(initial=NEVER)))
        heard = self._arrivals(step) or mail.emptied()
        if self.held is not None:
            heard, _ = sorted_out(heard, self.held, step - self.hold, step)
        if heard.links.weight is not None and (heard.links.weight == 1).all():
            heard.links = replace(heard.links, weight=None)  # as after a restore, so that both round alike
        if self.hold:
            self.held = heard.trimmed()
        return heard

    def save(self) -> Table:
        """A row for each message, under its receiver."""
        tables = []
        for mail in filter(None, [*self.waiting, self.pending, self.held]):
            if not mail.table:
                continue
            links, index = mail.links, torch.from_numpy(mail.links.sender)
            values = {name: values.index_select(0, index) for name, values in mail.table.items()}
            facts = {"sent": mail.sent, "due": mail.due, "held": np.array([mail is self.held])}
            facts |= {"sender": links.senders.node[links.sender], "weight": links.weights()}
            columns = {name: np.broadcast_to(column, len(links)) for name, column in facts.items()}
            tables.append(saved_rows(links.receivers[links.receiver], values) | columns)
        return stacked(tables)

    def restore(self, table: Table, rows: Rows) -> None:
        """From a table in order of receiver."""
        if not table:
            return
        self.held = _mail(taken(table, table["held"]), rows) if self.hold else None
        table = taken(table, ~table["held"])
        order = np.argsort(table["sent"], kind="stable")
        for of_one_step in filter(len, np.split(order, 1 + np.flatnonzero(np.diff(table["sent"][order])))):
            mail = _mail(taken(table, of_one_step), rows)
            self._file(mail, int(mail.due.min()))

    def _arrivals(self, step: int) -> Mail | None:
        opened = []
        while self.openings and self.openings[0] <= step:
            self.openings.popleft()
            opened.append(self.waiting.popleft())
        if self.pending is None and not opened:
            return None
        if self.pending is None and len(opened) == 1 and opened[0].due[:2].tolist() == [step]:
            return opened[0]  # all of it is due now
        pending = self.pending or opened[0].emptied()
        *earlier, last = opened or [pending.emptied()]
        for mail in earlier:
            _, pending = sorted_out(mail, pending, step, step - 1)
        arrivals, pending = sorted_out(last, pending, step, step)
        self.pending = pending.trimmed() if len(pending.links) else None
        return arrivals

    def _file(self, mail: Mail, first_due: int) -> None:
        overtaken = 0
        while self.openings and self.openings[-1] > first_due:
            self.openings.pop()
            overtaken += 1
        self.openings.extend([first_due] * (overtaken + 1))
        self.waiting.append(mail)


def _mail(table: Table, rows: Rows) -> Mail:
    first = rows.episode[0]
    numbers, wanted = (rows.episode - first) << 32 | rows.node, (table["episode"] - first) << 32 | table["node"]
    senders = Rows.of(rows.seed, table["episode"], table["sender"])
    links = LinkSet.of(rows, senders, np.searchsorted(numbers, wanted), np.arange(len(senders)))
    links.weight = None if (table["weight"] == 1).all() else table["weight"]
    return Mail(restored_rows(table), links, table["sent"], table["due"], len(senders))
