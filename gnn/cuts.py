"""A graph with some links cut, in both directions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from gnn.passes import Matrix, as_shift
from gnn.shifts import Shift, ShiftKind, reciprocal, shift_matrix, with_own_loops
from gnn.spectrum import spectral_radius


@dataclass(frozen=True)
class Cuts:
    """Makes a graph's shift, with any of its links cut. The scale and the degrees stay those of the uncut graph."""

    adjacency: sparse.csr_array
    kind: ShiftKind
    scale: float
    degree: np.ndarray | None = None  # where this is a part of a larger graph, the nodes' degrees in that

    @classmethod
    def of(cls, adjacency: Matrix, shift: Shift) -> "Cuts":
        """Takes the kind and the scale from a network's shift. A `spectral` scale is worked out on the uncut graph."""
        matrix = as_shift(adjacency)
        if shift.scale == "spectral":
            return cls(matrix, shift.kind, spectral_radius(shift_matrix(matrix, shift.kind)) or 1.0)
        return cls(matrix, shift.kind, shift.scale)

    @cached_property
    def entries(self) -> sparse.coo_array:
        return self.adjacency.tocoo()

    @cached_property
    def links(self) -> tuple[np.ndarray, np.ndarray]:
        """The linked pairs [links, 2], and the number of the pair that each entry belongs to, or −1 for a self-loop."""
        low, high = np.sort(np.array(self.entries.coords, np.int64), axis=0)
        number = np.full(len(low), -1)
        between = low != high
        nodes = self.adjacency.shape[0]
        codes, number[between] = np.unique((low * nodes + high)[between], return_inverse=True)
        return np.stack(np.divmod(codes, nodes), 1), number

    @cached_property
    def degrees(self) -> np.ndarray:
        return with_own_loops(self.adjacency, self.kind).sum(axis=1) if self.degree is None else self.degree

    @cached_property
    def neighbours(self) -> sparse.csr_array:
        return (abs(self.adjacency) + abs(self.adjacency.T)).tocsr()

    def around(self, links: np.ndarray, hops: int) -> tuple[np.ndarray, "Cuts", np.ndarray]:
        """Gives the nodes within so many hops of some links, the graph among them, and those links' numbers there."""
        ends = self.links[0][links]
        nodes = np.unique(ends)
        for _ in range(hops):
            nodes = np.union1d(nodes, self.neighbours[nodes].indices)
        part = Cuts(self.adjacency[nodes][:, nodes], self.kind, self.scale, self.degrees[nodes])
        return nodes, part, (nodes[part.links[0]] == ends[:, None]).all(2).argmax(1)

    def shift(self, without: ArrayLike = ()) -> sparse.csr_array:
        """Gives the shift `without` the links of these numbers, which are their places in `links`."""
        whole = self.adjacency
        is_kept = ~np.isin(self.links[1], without)
        left = sparse.csr_array((whole.data * is_kept, whole.indices, whole.indptr), whole.shape)
        return shift_matrix(left, self.kind, self.degrees) / self.scale

    def terms(self, shift: sparse.csr_array) -> dict[str, np.ndarray]:
        """Gives the coefficients [entries] that say how the loss of one entry changes a hop.

        Losing the entry (i, j) adds theirs · Z_j + own · Z_i + heard · (SZ)_i to (SZ)_i.
        """
        receiver, sender = self.entries.coords
        entry = shift[receiver, sender]
        if self.kind == "laplacian":
            return {"theirs": -entry, "own": entry}
        if self.kind != "mean":
            return {"theirs": -entry}
        rest = 1 - entry * self.scale  # the share of the weights that still arrives
        others = reciprocal(np.where(abs(rest) > 1e-12, rest, 0))
        return {"theirs": -entry * others, "heard": others - 1}
