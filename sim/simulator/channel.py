"""What happens to a round's messages: which are sent, lost, delayed and heard, and how they are counted."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gnn.inbox import Fields
from gnn.shifts import BY_DEGREES, shift_matrix
from gnn.spectrum import spectral_radii
from sim.links.faults import with_strength
from sim.links.model import DEGREE
from sim.links.post import Post
from sim.linkset import LinkSet, remaining
from sim.simulator.buffer import EMPTY, MessageSet
from sim.simulator.halo import Routes
from sim.simulator.inbox import BlockInbox, Reductions, RoundContext
from sim.simulator.system import System
from sim.simulator.topology import InRange
from sim.simulator.transport import Partition

FATES = ("delivered", "lost", "late", "in_flight")
COUNTS = ("sent", *FATES, "bytes")


@dataclass(slots=True)
class Transmission:
    """Says what became of one round's messages. Each is counted once, in the step when it is sent.

    post          the messages that were sent, with those that the link models lost and the delays that they gave
    overdue       the mask of those that were not lost but take too long, or None if there are none
    overdue_fate  their fate: `late` for their hop, or still `in_flight` when the episode ends
    counts        the numbers that COUNTS names
    """

    post: Post
    overdue: Tensor | None
    overdue_fate: str
    counts: tuple[int | Tensor, ...]


class Channel:
    """Carries messages to the rows of one block. A message's fate is decided in the block that would hear it."""

    empty_buffer: Any = EMPTY

    def __init__(self, system: System, partition: Partition) -> None:
        self.system = system
        self.faults = system.faults
        self.partition = partition
        self.delayed = system.program.schedule == "delayed"
        self.normalized = system.program.shift.kind in BY_DEGREES
        self._last_scale: tuple[LinkSet, Tensor] | None = None

    def transmit(
        self, message: Fields, sends: Tensor | None, in_range: InRange, buffer: Any, *, step: int, round: int
    ) -> tuple[Reductions, Any, Transmission | None]:
        """Runs one round. Gives the inbox, the next delay buffer, and what became of the messages.

        `sends` is the mask of the rows that speak, or None if all do. An empty message is not sent at all, and takes no
        round, but earlier messages may still arrive.
        """
        system = self.system
        links = in_range.links
        if message and self.normalized:
            message = message | {DEGREE: links.degree(system.program.shift.kind).to(system.dtype)[:, None]}
        context = RoundContext(system, self.partition, step, round, message, links, self.scale(links, step))
        if not message:
            return *self.deliver(context, MessageSet({}, links.emptied(), step, step), buffer), None

        # Sent: silent nodes, and nodes that are down, send nothing. No link model or count sees their links.
        values = message
        if self.partition.transport is not None:
            values, sends = self._with_ghosts(message, sends, in_range.routes, round)
        silent = self._silent(links, sends, step)
        sent = links if silent is None else links.without(links.at_sender(silent))
        if self.partition.transport is not None:
            crossings = in_range.routes.inbound if sent is links else int((sent.sender >= len(links.receivers)).sum())
            self.partition.transport.traffic["crossings"] += crossings

        # Lost or delayed: the link models decide. A message whose delay passes the deadline is never heard.
        post = self.faults.decide(sent, message, silent, step=step, round=round, rounds_are_steps=self.delayed)
        deadline = max(0, system.world.steps - 1 - step) if self.delayed else system.wait
        overdue = _overdue(post, deadline)
        missing = _either(post.lost, overdue)
        arriving = sent if missing is None else sent.without(missing)
        delay = post.delay if self.delayed else 0  # under `rounds` the hop waits, so no message outlives it
        if missing is not None and not isinstance(delay, int):
            delay = remaining(delay, missing)

        # Counted: a message that arrives is delivered, even if a newer one overtakes it.
        total, delivered = sent.count(), arriving.count()
        too_slow = 0 if overdue is None else int(overdue.count_nonzero())
        late, in_flight = (0, too_slow) if self.delayed else (too_slow, 0)
        counts = total, delivered, total - delivered - too_slow, late, in_flight, total * post.size

        # Heard: now, or from the buffer when it is due.
        if self.faults.distortions:
            values, arriving = self.faults.distort(values, arriving, step, round)
        if self.faults.gives_strength:
            values, arriving = with_strength(values, arriving, _strengths(post, missing).to(system.dtype))
        inbox, buffer = self.deliver(context, MessageSet(values, arriving, step, step + delay), buffer)
        return inbox, buffer, Transmission(post, overdue, "in_flight" if self.delayed else "late", counts)

    def deliver(self, context: RoundContext, new: MessageSet, buffer: Any) -> tuple[Reductions, Any]:
        """Puts the messages that will arrive into the buffer, and those that are due now into an inbox."""
        step = context.step
        hold = self.system.hold
        if buffer is EMPTY and not hold and isinstance(new.due, int) and new.due == step:
            return BlockInbox(context, new.table, new.links, 0), buffer
        heard, buffer = buffer.exchange(new, step, hold)
        return BlockInbox(context, heard.table, heard.links, step - heard.sent), buffer

    def _with_ghosts(
        self, message: Fields, sends: Tensor | None, routes: Routes, round: int
    ) -> tuple[Fields, Tensor | None]:
        """Swaps messages with the peers, so that there is a row for each sender in range."""
        assert self.partition.transport is not None
        own = [*message.values()] if sends is None else [*message.values(), sends]
        tables = routes.carry(self.partition.transport, "messages", round, own)
        return dict(zip(message, tables, strict=False)), None if sends is None else tables[-1]

    def _silent(self, links: LinkSet, sends: Tensor | None, step: int) -> Tensor | None:
        """Gives the mask of the senders' rows that send nothing, or None if all send."""
        faults = self.faults
        silent = None if sends is None else ~sends
        if faults.outages and not faults.reliable and faults.outages.at(step):
            silent = _either(silent, faults.down(links.senders, step).down)
        return silent

    def scale(self, links: LinkSet, step: int) -> Tensor | float:
        """Gives what the shift is divided by: a number, or for each row the spectral radius of its graph."""
        if self.system.scale is not None:
            return self.system.scale
        if self._last_scale is None or self._last_scale[0] is not links:
            rows = links.receivers
            nodes = self.system.world.nodes
            _, receiver, sender = links.on_host()
            first = rows.batch_index[receiver] * nodes
            own = np.stack([first + rows.node[receiver], first + links.senders.node[sender]], 1)
            pairs = np.concatenate(self.partition.all_gather("global", step, own))
            adjacency = sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(rows.episodes * nodes,) * 2)
            radii = spectral_radii(shift_matrix(adjacency, self.system.program.shift.kind), rows.episodes)
            self._last_scale = links, torch.from_numpy(np.where(radii > 0, radii, 1.0)[rows.batch_index])
        return self._last_scale[1]


def _either(first: Tensor | None, second: Tensor | None) -> Tensor | None:
    """Gives the union of two masks, where None stands for an empty one."""
    if first is None or second is None:
        return first if second is None else second
    return first | second


def _strengths(post: Post, missing: Tensor | None) -> Tensor:
    """Gives the strength of each message that is not missing. It is 0 dBm while no radio acts."""
    strength = post.links.sender.new_zeros(len(post)) if post.strength is None else post.strength
    return strength if missing is None else remaining(strength, missing)


def _overdue(post: Post, deadline: int) -> Tensor | None:
    """Gives the mask of the messages that are not lost but are delayed beyond the deadline, or None if none can be."""
    if isinstance(post.delay, int):
        if post.delay <= deadline:
            return None
        overdue = torch.ones_like(post.links.sender, dtype=torch.bool)
    elif len(post) and post.delay.max() > deadline:
        overdue = post.delay > deadline
    else:
        return None
    return overdue if post.lost is None else overdue & ~post.lost
