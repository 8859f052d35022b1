"""Links in a fixed number of slots for each row, and the topology and the channel that work on those.

No shape then depends on who is in range or what is lost, so a step never has to ask a device for a number.
"""

from typing import Any

import torch
from torch import Tensor

from gnn.inbox import Fields
from gnn.padded import LocalShift, PaddedInbox, Slots
from gnn.shifts import ShiftKind
from sim.draws import Rows
from sim.links.model import DEGREE
from sim.linkset import LinkSet
from sim.simulator.buffer import MessageSet
from sim.simulator.channel import Channel
from sim.simulator.inbox import RoundContext
from sim.simulator.system import System
from sim.simulator.topology import InRange, NeighbourSearch
from sim.simulator.transport import Partition

ALL_PAIRS = 128  # in an episode of at most so many nodes, each has a slot for every other
SLOT_STEP = 8  # slots are added so many at a time, since each new number of them is compiled anew


class PaddedLinks(LinkSet):
    """Has a link in each slot of `sender` [rows, slots], but only those in the mask `present` count.

    The others also lead from another node of the episode, so that a link function is finite on them.
    """

    def __init__(self, rows: Rows, sender: Tensor, present: Tensor) -> None:
        super().__init__(rows, rows, None)
        self.senders_by_slot = sender
        self.present = present

    @property
    def receiver(self) -> Tensor:
        rows, slots = self.present.shape
        return torch.arange(rows, device=self.present.device)[:, None].expand(rows, slots).flatten()

    @property
    def sender(self) -> Tensor:
        return self.senders_by_slot.flatten()

    def __len__(self) -> int:
        return self.present.numel()

    def count(self) -> Tensor:
        return self.present.sum()

    def without(self, dropped: Tensor) -> "PaddedLinks":
        kept = PaddedLinks(self.receivers, self.senders_by_slot, self.present & ~dropped.view_as(self.present))
        kept.points = self.points
        kept.dimensions = self.dimensions
        return kept

    def emptied(self) -> "PaddedLinks":
        return self.without(self.present)

    def into(self, rows: slice) -> Tensor:
        return self.present[rows].flatten().nonzero()[:, 0] + rows.start * self.present.shape[1]

    def degree(self, kind: ShiftKind = "adjacency") -> Tensor:
        return self.present.sum(1).double() + (kind == "renormalized")


class PaddedTopology:
    """Finds the links among moving nodes, in a block that has them all.

    In a large episode the slots hold a list of candidates, which `prepare` must keep up to date between the steps.
    """

    def __init__(self, system: System, rows: Rows) -> None:
        assert system.world.motion is not None
        self.motion = motion = system.world.motion
        self.rows = rows
        self.nodes = system.world.nodes
        self.has_all_pairs = self.nodes <= ALL_PAIRS and motion.neighbours is None
        self.search = NeighbourSearch(rows, Partition.whole(self.nodes), motion.radius, motion.neighbours)
        self.slots = self.nodes - 1 if self.has_all_pairs else 0

    def prepare(self, step: int, kinematics: Tensor) -> None:
        """Lists the candidates anew if they are stale. Finding that out reads one number back from the device."""
        if self.has_all_pairs or not self.search.refresh(step, kinematics.detach()):
            return
        links = self.search.candidates
        starts, receiver = links.starts.long(), links.receiver.long()
        self.slots = max(self.slots, (int(starts.diff().max()) // SLOT_STEP + 1) * SLOT_STEP)
        slot = torch.arange(len(links), device=receiver.device) - starts[receiver]
        self.listed = self._others(1).repeat(1, self.slots).index_put_((receiver, slot), links.sender)
        self.is_listed = torch.arange(self.slots, device=receiver.device) < starts.diff()[:, None]

    def in_range(self, step: int, kinematics: Tensor | None, shared: Fields) -> InRange:
        assert kinematics is not None
        points = kinematics.detach()
        dimensions = points.shape[1] // 2
        sender = self._others(self.slots) if self.has_all_pairs else self.listed
        positions = points[:, :dimensions].double()
        squared = (positions[:, None] - positions[sender]).square().sum(2)
        present = squared <= self.motion.radius**2
        if not self.has_all_pairs:
            present &= self.is_listed
        links = PaddedLinks(self.rows, sender, present)
        links.points = points
        links.dimensions = dimensions
        gaps = torch.where(present, squared, torch.inf).view(self.rows.episodes, -1).amin(1).sqrt()
        return InRange(links, gaps=gaps)

    def _others(self, count: int) -> Tensor:
        """Gives [rows, count]: the first rows of each row's episode, but for itself. A compiler need not store them."""
        row = torch.arange(len(self.rows), dtype=torch.int32, device=self.rows.device)[:, None]
        slot = torch.arange(count, dtype=torch.int32, device=self.rows.device)
        node = row % self.nodes
        return row - node + slot + (slot >= node)


class PaddedChannel(Channel):
    """Delivers each message in the round in which it was sent, or never."""

    def deliver(self, context: RoundContext, new: MessageSet, buffer: Any) -> tuple[Any, Any]:
        links = new.links
        assert isinstance(links, PaddedLinks)
        sender = links.sender
        zeros = torch.zeros(len(links), 1, dtype=self.system.dtype, device=sender.device)
        fields = {name: values[sender] for name, values in new.table.items()}
        slots = Slots(
            fields, age=zeros, weight=zeros + 1, strength=zeros, sender=sender.long() % self.system.world.nodes
        )
        degrees = (context.own[DEGREE][:, 0], fields[DEGREE][:, 0]) if DEGREE in fields else ()
        loops = zeros.new_zeros(len(links.receivers))
        shift = LocalShift(self.system.program.shift.kind, self.system.scale or 1.0, loops, degrees)
        return PaddedInbox(slots, links.present, context.own, shift), buffer
