"""The links into a block of rows."""

from dataclasses import dataclass, replace

import numpy as np

from sim.draws import Rows
from sim.links import kernels


@dataclass(slots=True)
class LinkSet:
    """Link k runs from row `sender[k]` of `senders` to row `receiver[k]` of `receivers`. None is a self-loop,
    unless all are.

    The links are in order of receiver, and those into row i are `starts[i]:starts[i + 1]`; all three are int32.
    As a world gives them, `senders` begins with `receivers` and goes on with rows of other blocks.
    """

    receivers: Rows
    senders: Rows
    starts: np.ndarray
    receiver: np.ndarray
    sender: np.ndarray
    weight: np.ndarray | None = None  # [links]; None for ones
    loops: np.ndarray | None = None  # [receivers], each row's own weight; None for zeros
    positions: np.ndarray | None = None  # [senders, 2 or more], x and y first
    gaps: np.ndarray | None = None  # [episodes], the shortest link where nodes move, or the radius if there is none
    diagonal: bool = False  # True for the links from each row to itself, which only a shift has

    @classmethod
    def of(cls, receivers: Rows, senders: Rows, receiver: np.ndarray, sender: np.ndarray) -> "LinkSet":
        """From links that are already in order of receiver."""
        starts = np.searchsorted(receiver, np.arange(len(receivers) + 1)).astype(np.int32)
        return cls(receivers, senders, starts, receiver.astype(np.int32), sender.astype(np.int32))

    @classmethod
    def of_loops(cls, rows: Rows) -> "LinkSet":
        """The links from each row to itself."""
        if cls not in rows.memo:
            rows.memo[cls] = np.arange(len(rows) + 1, dtype=np.int32)
        starts = rows.memo[cls]
        return cls(rows, rows, starts, starts[:-1], starts[:-1], diagonal=True)

    def __len__(self) -> int:
        return len(self.sender)

    def select(self, mask: np.ndarray) -> "LinkSet":
        starts, receiver, sender = kernels.keep(len(self.starts) - 1, self.receiver, self.sender, mask)
        weight = None if self.weight is None else kernels.compress(self.weight, mask)
        return LinkSet(
            self.receivers, self.senders, starts, receiver, sender, weight, self.loops, self.positions, self.gaps
        )

    def unshared(self) -> "LinkSet":
        """The same links, for a table that has a row of its own for each of them."""
        own_row, rows = np.arange(len(self), dtype=np.int32), self.senders
        episode, node, tag = (kernels.gather(column, self.sender) for column in (rows.episode, rows.node, rows.tag))
        return replace(self, senders=Rows(rows.seed, episode, node, tag), sender=own_row, positions=None)

    def lengths(self) -> np.ndarray:
        assert self.positions is not None
        return kernels.distances(self.positions, self.receiver, self.sender)

    def weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.weight is None else self.weight

    def degree(self) -> np.ndarray:
        """[receivers], the sum of the weights into each row, its self-loop included."""
        degree = np.bincount(self.receiver, self.weights(), len(self.receivers))
        return degree if self.loops is None else degree + self.loops
