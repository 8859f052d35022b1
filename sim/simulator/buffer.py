"""The delay buffer, where messages wait at their receiver until they are due."""

from bisect import bisect_right
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, from_numpy

from gnn.inbox import Fields
from sim.columns import Table, stacked, taken
from sim.draws import Rows
from sim.errors import RunError
from sim.kernels import buffer as kernels
from sim.linkset import LinkSet
from sim.simulator.sums import rows_of


@dataclass(slots=True)
class MessageSet:
    """Holds a message on each of `links`, whose senders are the rows of `table`. It is never changed.

    sent, due     the steps when each was sent and when it arrives: int32 [links], or one number for all
    rows_at_trim  the rows that the table had when it was last trimmed, or None if it is one step's own table
    """

    table: Fields
    links: LinkSet
    sent: Tensor | int
    due: Tensor | int
    rows_at_trim: int | None = None

    @property
    def useful_rows(self) -> int:
        """About how many rows of the table the links need."""
        return len(self.links.senders) if self.rows_at_trim is None else self.rows_at_trim

    def emptied(self) -> "MessageSet":
        """Gives a set with the same fields, and no message."""
        links = self.links.without(torch.ones_like(self.links.sender, dtype=torch.bool))
        return MessageSet(self.table, links, sent=0, due=0, rows_at_trim=0)

    def trimmed(self) -> "MessageSet":
        """Drops the rows of the table that no link reads, once they may be most of it."""
        links = self.links
        if len(links.senders) <= 3 * self.useful_rows:
            return self
        if links.arrays is None:
            used, sender = links.sender.unique(return_inverse=True)
        else:
            used, sender = map(from_numpy, kernels.unique(links.arrays[2], len(links.senders)))
        table = {name: rows_of(values, used) for name, values in self.table.items()}
        trimmed_links = links.from_rows(links.senders.take(used.cpu().numpy()), sender.int())
        return MessageSet(table, trimmed_links, self.sent, self.due, len(used))


@dataclass(frozen=True, slots=True)
class DelayBuffer:
    """Holds the messages that are on their way, and those that a receiver may use again.

    A step's messages stay together, untouched, until the first of them is due. So a long delay costs nothing while it
    lasts. They are then unpacked, along with all older ones, and those that are still not due are merged into one set.

    waiting    the sets that are still untouched, oldest first
    unpack_at  the step in which each of those is to be unpacked
    pending    the unpacked messages that are not due yet, newest first
    held       the messages that were used in the last step
    """

    waiting: tuple[MessageSet, ...] = ()
    unpack_at: tuple[int, ...] = ()
    pending: MessageSet | None = None
    held: MessageSet | None = None

    def exchange(self, new: MessageSet, step: int, hold: int) -> tuple[MessageSet, "DelayBuffer"]:
        """Takes in the messages of this step. Gives those that are heard in it, and the next buffer.

        A receiver hears the newest message that arrives from each sender. If none does, it hears the last one again,
        for `hold` steps after that arrived.
        """
        waiting, unpack_at = _queued(self.waiting, self.unpack_at, new)
        unpacked = bisect_right(unpack_at, step)
        heard, pending = _arrivals(waiting[:unpacked], self.pending, step)
        if heard is None:  # an empty inbox still has the fields, also in a step in which nothing is said
            heard = (new if new.table or not waiting else waiting[0]).emptied()
        if self.held is not None:
            heard, _ = due_and_later(heard, self.held, step - hold, step)
        if heard.links.weight is not None and (heard.links.weight == 1).all():
            heard = replace(heard, links=copy(heard.links))
            heard.links.weight = None  # as after a checkpoint, so that both take the same path and round alike
        held = heard.trimmed() if hold else None
        if unpacked == len(waiting) and pending is None and held is None:
            return heard, EMPTY
        return heard, DelayBuffer(waiting[unpacked:], unpack_at[unpacked:], pending, held)

    def with_tables(self, change: Callable[[Fields], Fields]) -> "DelayBuffer":
        """Gives a buffer of the same messages, whose values have gone through `change`."""
        if self is EMPTY:
            return self
        waiting = tuple(replace(messages, table=change(messages.table)) for messages in self.waiting)
        pending = self.pending and replace(self.pending, table=change(self.pending.table))
        held = self.held and replace(self.held, table=change(self.held.table))
        return DelayBuffer(waiting, self.unpack_at, pending, held)

    def as_table(self) -> Table:
        """Gives a row for each message, under its receiver's `episode` and `node`. Its fields' names get a '.'."""
        tables = []
        for messages in (*self.waiting, self.pending, self.held):
            if messages is None or not messages.table:
                continue
            links = messages.links
            _, receiver, sender = links.on_host()
            table = {f".{name}": values[links.sender].numpy() for name, values in messages.table.items()}
            table["episode"] = links.receivers.episode[receiver]
            table["node"] = links.receivers.node[receiver]
            table["sender"] = links.senders.node[sender]
            table["weight"] = links.weights().numpy()
            table["sent"] = _each(messages.sent, links).numpy()
            table["due"] = _each(messages.due, links).numpy()
            table["held"] = np.full(len(links), messages is self.held)
            tables.append(table)
        return stacked(tables)

    @classmethod
    def from_table(cls, table: Table, rows: Rows) -> "DelayBuffer":
        """Reverses `as_table`, for a table that is in order of receiver."""
        if not table:
            return EMPTY
        held = _from_table(taken(table, table["held"]), rows) if table["held"].any() else None
        table = taken(table, ~table["held"])
        order = np.argsort(table["sent"], kind="stable")
        waiting: tuple[MessageSet, ...] = ()
        unpack_at: tuple[int, ...] = ()
        for of_one_step in np.split(order, 1 + np.flatnonzero(np.diff(table["sent"][order]))):
            waiting, unpack_at = _queued(waiting, unpack_at, _from_table(taken(table, of_one_step), rows))
        return cls(waiting, unpack_at, None, held)


EMPTY = DelayBuffer()


def _queued(
    waiting: tuple[MessageSet, ...], unpack_at: tuple[int, ...], new: MessageSet
) -> tuple[tuple[MessageSet, ...], tuple[int, ...]]:
    """Adds a step's messages to the queue. Earlier ones that they overtake are now unpacked with them."""
    if not len(new.links):
        return waiting, unpack_at
    first_due = new.due if isinstance(new.due, int) else int(new.due.min())
    in_front = bisect_right(unpack_at, first_due)
    return (*waiting, new), unpack_at[:in_front] + (first_due,) * (len(unpack_at) - in_front + 1)


def _arrivals(
    unpacked: tuple[MessageSet, ...], pending: MessageSet | None, step: int
) -> tuple[MessageSet | None, MessageSet | None]:
    """Gives the newest message that arrives in this step on each link, and the messages that are still pending."""
    if pending is None:
        if not unpacked:
            return None, None
        if len(unpacked) == 1 and isinstance(unpacked[0].due, int):
            return unpacked[0], None
        pending = unpacked[0].emptied()
    *earlier, last = unpacked or [pending.emptied()]
    for messages in earlier:
        _, pending = due_and_later(messages, pending, step, step - 1)
    arriving, pending = due_and_later(last, pending, step, step)
    return arriving, pending.trimmed() if len(pending.links) else None


def due_and_later(first: MessageSet, second: MessageSet, since: int, step: int) -> tuple[MessageSet, MessageSet]:
    """Merges two sets and splits them again: into messages that are due from `since` to `step`, and those due later.

    The former has only the first such message for each receiver and sender. In both, a receiver's messages keep their
    order, with those of `first` before those of `second`.
    """
    table = joined_fields([first.table, second.table])
    receivers = first.links.receivers
    senders = Rows.joined([first.links.senders, second.links.senders])
    offset = len(first.links.senders)
    weights = None
    if first.links.weight is not None or second.links.weight is not None:
        weights = torch.cat([first.links.weights(), second.links.weights()])

    def message_set(links: LinkSet, sent: Tensor, due: Tensor, chosen: Tensor | np.ndarray) -> MessageSet:
        if weights is not None:
            links.weight = weights.index_select(0, torch.as_tensor(chosen))
        return MessageSet(table, links, sent, due, max(first.useful_rows, second.useful_rows))

    if first.links.arrays is not None:
        starts, *parts = kernels.due_and_later(_columns(first), _columns(second), offset, senders.node, since, step)
        now, later = (
            message_set(
                LinkSet(receivers, senders, (own_starts, part[0], part[1])),
                from_numpy(part[2]),
                from_numpy(part[3]),
                part[4],
            )
            for own_starts, part in zip(starts, parts, strict=True)
        )
        return now, later

    receiver = torch.cat([first.links.receiver, second.links.receiver])
    sender = torch.cat([first.links.sender, second.links.sender + offset])
    sent = torch.cat([_each(first.sent, first.links), _each(second.sent, second.links)])
    due = torch.cat([_each(first.due, first.links), _each(second.due, second.links)])
    order = receiver.argsort(stable=True)
    in_time = order[(since <= due[order]) & (due[order] <= step)]
    pair = receiver[in_time].long() << 32 | torch.as_tensor(senders.node, device=sender.device)[sender[in_time]]
    pairs, by_pair = pair.sort(stable=True)
    first_of_pair = by_pair[pairs != torch.cat([pairs.new_tensor([-1]), pairs])[:-1]]
    now, later = (
        message_set(LinkSet.of(receivers, senders, receiver[chosen], sender[chosen]), sent[chosen], due[chosen], chosen)
        for chosen in (in_time[first_of_pair.sort().values], order[due[order] > step])
    )
    return now, later


def joined_fields(tables: list[Fields]) -> Fields:
    """Puts the values of several steps' messages below each other."""
    tables = [table for table in tables if table]
    for table in tables[1:]:
        if table.keys() != tables[0].keys():
            fields = f"{', '.join(table)} in one step and {', '.join(tables[0])} in another"
            raise RunError(f"a message that is delayed or held must always have the same fields, not {fields}")
    return {name: torch.cat([table[name] for table in tables]) for name in tables[0]} if tables else {}


def as_array(steps: Tensor | int) -> np.ndarray:
    """Gives steps as the kernels take them: int32, with one entry for each link or one for all."""
    return _one_for_all(steps) if isinstance(steps, int) else steps.numpy()


@lru_cache(maxsize=64)
def _one_for_all(steps: int) -> np.ndarray:
    return np.array([steps], np.int32)


def _columns(messages: MessageSet) -> kernels.Columns:
    return (*messages.links.on_host(), as_array(messages.sent), as_array(messages.due))


def _each(steps: Tensor | int, links: LinkSet) -> Tensor:
    return torch.full_like(links.sender, steps) if isinstance(steps, int) else steps


def _from_table(table: Table, rows: Rows) -> MessageSet:
    wanted = (table["episode"] - rows.episode[0]) << 32 | table["node"]
    receiver = np.searchsorted(rows.batch_index << 32 | rows.node, wanted)
    senders = Rows.of(rows.seed, table["episode"], table["sender"])
    links = LinkSet.of(rows, senders, receiver, np.arange(len(senders)))
    columns = {name: from_numpy(column).to(rows.device) for name, column in table.items()}
    if (table["weight"] != 1).any():
        links.weight = columns["weight"]
    fields = {name[1:]: column for name, column in columns.items() if name.startswith(".")}
    return MessageSet(fields, links, columns["sent"], columns["due"])
