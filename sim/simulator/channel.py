"""What happens to a round's messages: which are sent, lost, delayed and heard, and how they are counted."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gnn.inbox import Fields
from gnn.shifts import shift_matrix
from gnn.spectrum import spectral_radii
from sim.links.model import DEGREE
from sim.links.post import Post
from sim.linkset import LinkSet, remaining
from sim.simulator.buffer import EMPTY, MessageSet
from sim.simulator.halo import Routes
from sim.simulator.inbox import BlockInbox, Reductions, Round
from sim.simulator.system import System
from sim.simulator.topology import InRange
from sim.simulator.transport import Partition

FATES = ("delivered", "lost", "late", "in_flight")
COUNTS = ("sent", *FATES, "bytes")


@dataclass(slots=True)
class Transmission:
    """Says what became of one round's messages. Each is counted once, in the step when it is sent.

    post      the messages that were sent, with those that the link models lost and the delays that they gave
    deadline  the longest delay with which a message is still delivered
    overdue   the fate of one that takes longer: `late` for its hop, or still `in_flight` when the episode ends
    counts    the numbers that COUNTS names
    """

    post: Post
    deadline: int
    overdue: str
    counts: tuple[int, ...]


class Channel:
    """Carries messages to the rows of one block. A message's fate is decided in the block that would hear it."""

    empty_buffer: Any = EMPTY

    def __init__(self, system: System, partition: Partition) -> None:
        self.system = system
        self.faults = system.faults
        self.partition = partition
        self.delayed = system.program.schedule == "delayed"
        self.normalized = system.program.shift.kind == "normalized"
        self._last_scale: tuple[LinkSet, Tensor] | None = None

    def transmit(
        self, message: Fields, sends: Tensor | None, in_range: InRange, buffer: Any, *, step: int, number: int
    ) -> tuple[Reductions, Any, Transmission | None]:
        """Runs the round with this `number`. Gives the inbox, the next delay buffer, and what became of the messages.

        `sends` is the mask of the rows that speak, or None if all do. An empty message is not sent at all, and takes no
        round, but earlier messages may still arrive.
        """
        system, links = self.system, in_range.links
        if message and self.normalized:
            message = message | {DEGREE: links.degree().to(system.dtype)[:, None]}
        round = Round(system, self.partition, step, number, message, links, self.scale(links, step))
        if not message:
            nothing = LinkSet.of(links.receivers, links.senders[:0], links.receiver[:0], links.sender[:0])
            return *self.deliver(round, {}, Post(nothing, step, number), nothing, None, buffer), None

        # Silent nodes, and nodes that are down, send nothing. No link model or count sees their links.
        table = message
        if self.partition.transport is not None:
            table, sends = self._with_ghosts(message, sends, in_range.routes, number)
        sent = self._from_senders(links, sends, step)
        if self.partition.transport is not None:
            crossings = in_range.routes.inbound if sent is links else int((sent.sender >= len(links.receivers)).sum())
            self.partition.transport.traffic["crossings"] += crossings

        # The link models lose some messages, and delay others. One whose delay passes the deadline is of no use.
        post = self.faults.decide(sent, step, number, self.delayed)
        deadline = max(0, system.world.steps - 1 - step) if self.delayed else system.wait
        missing = _lost_or_overdue(post, deadline)
        arriving = sent if missing is None else sent.without(missing)

        transmission = self._counted(post, arriving, missing, deadline, message)
        return *self.deliver(round, table, post, arriving, missing, buffer), transmission

    def deliver(
        self, round: Round, table: Fields, post: Post, arriving: LinkSet, missing: Tensor | None, buffer: Any
    ) -> tuple[Reductions, Any]:
        """Passes the messages that are `arriving`, which are the post's less those `missing`, through the buffer."""
        step, hold = round.step, self.system.hold
        if self.faults.distortions:
            table, arriving = self.faults.distort(table, arriving, step, round.number)
        delay = post.delay if self.delayed else 0  # under `rounds` the hop has waited for them
        if buffer is EMPTY and not hold and isinstance(delay, int) and not delay:
            return BlockInbox(round, table, arriving, 0), buffer
        if missing is not None and not isinstance(delay, int):
            delay = remaining(delay, missing)
        new = MessageSet(table, arriving, step, step + delay, len(arriving.senders))
        heard, buffer = buffer.exchange(new, step, hold)
        return BlockInbox(round, heard.table, heard.links, step - heard.sent), buffer

    def _with_ghosts(
        self, message: Fields, sends: Tensor | None, routes: Routes, number: int
    ) -> tuple[Fields, Tensor | None]:
        """Swaps messages with the peers, so that there is a row for each sender in range."""
        assert self.partition.transport is not None
        own = [*message.values()] if sends is None else [*message.values(), sends]
        tables = routes.carry(self.partition.transport, "messages", number, own)
        return dict(zip(message, tables, strict=False)), None if sends is None else tables[-1]

    def _from_senders(self, links: LinkSet, sends: Tensor | None, step: int) -> LinkSet:
        """Gives the links on which a message is sent."""
        faults = self.faults
        silent = None if sends is None else ~sends
        if faults.outages and not faults.reliable and faults.outages.at(step):
            down = faults.down(links.senders, step).down
            silent = down if silent is None else silent | down
        return links if silent is None else links.without(links.at_sender(silent))

    def _counted(
        self, post: Post, arriving: LinkSet, missing: Tensor | None, deadline: int, message: Fields
    ) -> Transmission:
        sent, delivered = len(post.links), len(arriving)
        lost = sent - delivered
        overdue = 0
        if missing is not post.lost:
            overdue = lost if post.lost is None else lost - int(post.lost.count_nonzero())
            lost -= overdue
        size = sent * self.faults.message_bytes(message, post.step)
        if self.delayed:
            return Transmission(post, deadline, "in_flight", (sent, delivered, lost, 0, overdue, size))
        return Transmission(post, deadline, "late", (sent, delivered, lost, overdue, 0, size))

    def scale(self, links: LinkSet, step: int) -> Tensor | float:
        """Gives what the shift is divided by: a number, or for each row the spectral radius of its graph."""
        if self.system.scale is not None:
            return self.system.scale
        if self._last_scale is None or self._last_scale[0] is not links:
            rows, nodes = links.receivers, self.system.world.nodes
            _, receiver, sender = links.on_host()
            first = rows.batch_index[receiver] * nodes
            own = np.stack([first + rows.node[receiver], first + links.senders.node[sender]], 1)
            pairs = np.concatenate(self.partition.all_gather("global", step, own))
            adjacency = sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(rows.episodes * nodes,) * 2)
            radii = spectral_radii(shift_matrix(adjacency, self.system.program.shift.kind), rows.episodes)
            self._last_scale = links, torch.from_numpy(np.where(radii > 0, radii, 1.0)[rows.batch_index])
        return self._last_scale[1]


def _lost_or_overdue(post: Post, deadline: int) -> Tensor | None:
    """Gives the mask of the messages that will never be heard, or None if there are none."""
    if isinstance(post.delay, int):
        return post.lost if post.delay <= deadline else torch.ones_like(post.links.sender, dtype=torch.bool)
    if not len(post) or post.delay.max() <= deadline:
        return post.lost
    overdue = post.delay > deadline
    return overdue if post.lost is None else overdue | post.lost
