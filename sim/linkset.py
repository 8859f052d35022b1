"""A set of directed links, as tensors."""

import numpy as np
import torch
from torch import Tensor, from_numpy

from gnn.kernels.tensors import can_take
from gnn.shifts import ShiftKind
from sim.draws import Rows
from sim.kernels import links as link_kernels
from sim.kernels import search

Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]


class LinkSet:
    """Link k runs from the row `sender[k]` of `senders` to the row `receiver[k]` of `receivers`.

    The links are in order of receiver, and those into row i are `starts[i]:starts[i + 1]`. All three are int32.
    As a topology gives them, `senders` begins with `receivers`, and goes on with the rows of other blocks.

    arrays    numpy views of `starts`, `receiver` and `sender` for the kernels, or None where those cannot be used
    weight    [links], or None if every link weighs 1
    loops     [receivers], the weight of each row's self-loop, or None if no row has one. A self-loop is not a link.
    points    [senders, width], whose first `dimensions` columns are the positions, or None if those are unknown
    diagonal  whether these are the links from each row to itself, which stand for the diagonal of a shift
    """

    weight: Tensor | None = None
    loops: Tensor | None = None
    points: Tensor | None = None
    dimensions = 0
    diagonal = False
    _tensors: tuple[Tensor, ...] = ()

    def __init__(self, receivers: Rows, senders: Rows, arrays: Arrays | None) -> None:
        """Takes the arrays that a kernel made. Use `of` for tensors."""
        self.receivers = receivers
        self.senders = senders
        self.arrays = arrays

    @classmethod
    def of(
        cls, receivers: Rows, senders: Rows, receiver: Tensor | np.ndarray, sender: Tensor | np.ndarray
    ) -> "LinkSet":
        """Makes the set from links that are already in order of receiver."""
        device = receiver.device if isinstance(receiver, Tensor) else receivers.device
        heads, tails = (torch.as_tensor(end, device=device).int().contiguous() for end in (receiver, sender))
        rows = torch.arange(len(receivers) + 1, dtype=torch.int32, device=heads.device)
        starts = torch.searchsorted(heads, rows, out_int32=True)
        arrays = (starts.numpy(), heads.numpy(), tails.numpy()) if can_take(starts) else None
        links = cls(receivers, senders, arrays)
        links._tensors = starts, heads, tails
        return links

    @classmethod
    def diagonal_of(cls, rows: Rows) -> "LinkSet":
        if cls not in rows.memo:
            each = np.arange(len(rows))
            itself = rows[:]  # with a cache of its own, so that the rows do not hold on to themselves
            rows.memo[cls] = cls.of(itself, itself, each, each)
            rows.memo[cls].diagonal = True
        return rows.memo[cls]

    @property
    def starts(self) -> Tensor:
        return self._tensor(0)

    @property
    def receiver(self) -> Tensor:
        return self._tensor(1)

    @property
    def sender(self) -> Tensor:
        return self._tensor(2)

    def __len__(self) -> int:
        return len(self._tensors[2] if self.arrays is None else self.arrays[2])

    def count(self) -> int | Tensor:
        """Gives the number of links. Padded links give it as a tensor, and their length is that of their slots."""
        return len(self)

    def into(self, rows: slice) -> Tensor:
        """Gives the places of the links into a range of rows."""
        return torch.arange(int(self.starts[rows.start]), int(self.starts[rows.stop]), device=self.sender.device)

    def on_host(self) -> Arrays:
        """Gives `starts`, `receiver` and `sender` as numpy arrays, on whatever device they are."""
        return self.arrays or (self.starts.cpu().numpy(), self.receiver.cpu().numpy(), self.sender.cpu().numpy())

    def without(self, dropped: Tensor) -> "LinkSet":
        """Gives the links at which the mask `dropped` is false."""
        if self.arrays is None:
            kept = LinkSet.of(self.receivers, self.senders, self.receiver[~dropped], self.sender[~dropped])
        else:
            starts, receiver, sender = self.arrays
            starts = np.zeros(len(starts), np.int32)
            ends = np.empty((2, len(sender) + 1), np.int32)
            count = link_kernels.without(receiver, sender, dropped.numpy(), starts, ends)
            kept = LinkSet(self.receivers, self.senders, (starts, ends[0, :count], ends[1, :count]))
        if self.weight is not None:
            kept.weight = remaining(self.weight, dropped)
        kept.loops = self.loops
        kept.points = self.points
        kept.dimensions = self.dimensions
        return kept

    def emptied(self) -> "LinkSet":
        """Gives a set with the same receivers, and no link or sender."""
        return LinkSet.of(self.receivers, self.senders[:0], self.receiver[:0], self.sender[:0])

    def from_rows(self, senders: Rows, sender: Tensor) -> "LinkSet":
        """Gives the same links, for messages that now stand in the rows `sender` of another table."""
        if self.arrays is None:
            links = LinkSet.of(self.receivers, senders, self.receiver, sender)
        else:
            links = LinkSet(self.receivers, senders, (*self.arrays[:2], sender.numpy()))
        links.weight = self.weight
        links.loops = self.loops
        return links

    def with_own_rows(self) -> "LinkSet":
        """Gives the same links, for a table in which each of them has a row of its own."""
        each = torch.arange(len(self), dtype=torch.int32, device=self.sender.device)
        return self.from_rows(self.senders.take(self.on_host()[2]), each)

    def at_sender(self, values: Tensor | np.ndarray) -> Tensor:
        """Turns a value for each of `senders` into a value for each link."""
        return self._gathered(values, 2)

    def at_receiver(self, values: Tensor | np.ndarray) -> Tensor:
        """Turns a value for each of `receivers` into a value for each link."""
        return self._gathered(values, 1)

    def sums_by_group(self, group: Tensor, groups: int, values: Tensor) -> Tensor:
        """Gives each link the sum of the `values` of all links that have its receiver and its `group`."""
        if self.arrays is not None:
            return from_numpy(link_kernels.sums_by_group(self.arrays[1], group.numpy(), groups, values.numpy()))
        _, place = (self.receiver.long() * groups + group).unique(return_inverse=True)
        return torch.zeros_like(values).index_add_(0, place, values)[place]

    @property
    def positions(self) -> Tensor:
        """The position of each of `senders`, [senders, dimensions], in float64."""
        assert self.points is not None
        return self.points[:, : self.dimensions].double()

    def lengths(self) -> Tensor:
        if self.diagonal:
            return self.sender.new_zeros(len(self), dtype=torch.float64)
        if self.points is None:
            raise ValueError("there is no distance without positions, nor after a delay, a hold or a distortion")
        if self.arrays is None:
            positions = self.positions
            return (positions[self.receiver] - positions[self.sender]).square().sum(1).sqrt()
        return from_numpy(search.lengths(self.points.numpy(), self.dimensions, *self.arrays[1:]))

    def weights(self) -> Tensor:
        return self.sender.new_ones(len(self), dtype=torch.float64) if self.weight is None else self.weight

    def loops_in(self, kind: ShiftKind) -> Tensor | None:
        """Gives `loops` as a shift of this kind sees them: `renormalized` gives a row that has none one of weight 1."""
        if kind != "renormalized":
            return self.loops
        if self.loops is None:
            return self.starts.new_ones(len(self.receivers), dtype=torch.float64)
        return self.loops.masked_fill(self.loops == 0, 1)

    def degree(self, kind: ShiftKind = "adjacency") -> Tensor:
        """Gives the sum of the weights into each row, [receivers], with its self-loop in a shift of this kind."""
        if self.weight is None:
            degree = self.starts.diff().double()
        else:
            degree = self.weight.new_zeros(len(self.receivers)).index_add_(0, self.receiver, self.weight)
        loops = self.loops_in(kind)
        return degree if loops is None else degree + loops

    def _tensor(self, place: int) -> Tensor:
        """Wraps a kernel's array as a tensor only when it is asked for, since most go into the next kernel."""
        return self._tensors[place] if self.arrays is None else from_numpy(self.arrays[place])

    def _gathered(self, values: Tensor | np.ndarray, place: int) -> Tensor:
        if self.arrays is None or values.ndim != 1:
            index = self.receiver if place == 1 else self.sender
            return torch.as_tensor(values, device=index.device).index_select(0, index)
        array = values.numpy() if isinstance(values, Tensor) else values
        return from_numpy(link_kernels.gather(array, self.arrays[place]))


def remaining(values: Tensor, dropped: Tensor) -> Tensor:
    """Gives the values [links] at which the mask `dropped` is false."""
    if can_take(values) and can_take(dropped):
        return from_numpy(link_kernels.remaining(values.numpy(), dropped.numpy()))
    return values[~dropped]
