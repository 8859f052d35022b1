"""A graph with one link cut, in both directions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from gnn.shifts import ShiftKind, reciprocal, shift_matrix, with_own_loops


@dataclass(frozen=True)
class Cuts:
    """Makes the shift of an adjacency matrix, whole or without a link. The scale and degrees stay the whole graph's."""

    adjacency: sparse.csr_array
    kind: ShiftKind
    scale: float
    degree: np.ndarray | None = None  # of a part of a graph: those in the whole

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

    def around(self, link: int, hops: int) -> tuple[np.ndarray, "Cuts", int]:
        """Gives the nodes within so many hops of a link, the graph among them, and the link's number there."""
        ends = self.links[0][link]
        nodes = ends
        for _ in range(hops):
            nodes = np.union1d(nodes, self.neighbours[nodes].indices)
        part = Cuts(self.adjacency[nodes][:, nodes], self.kind, self.scale, self.degrees[nodes])
        return nodes, part, int((nodes[part.links[0]] == ends).all(1).argmax())

    def shift(self, without: int | None = None) -> sparse.csr_array:
        whole = self.adjacency
        left = sparse.csr_array((whole.data * (self.links[1] != without), whole.indices, whole.indptr), whole.shape)
        return shift_matrix(left, self.kind, self.degrees) / self.scale

    def terms(self, shift: sparse.csr_array) -> dict[str, np.ndarray]:
        """Gives the coefficients [entries] that say how the loss of one entry changes a hop.

        Losing the entry (i, j) adds theirs · Z_j + own · Z_i + heard · (SZ)_i to (SZ)_i.
        """
        receiver, sender = self.entries.coords
        entry = shift[receiver, sender]
        if self.kind != "mean":
            return {"theirs": -entry} | ({"own": entry} if self.kind == "laplacian" else {})
        rest = 1 - entry * self.scale  # the share of the weights that still arrives
        others = reciprocal(np.where(abs(rest) > 1e-12, rest, 0))
        return {"theirs": -entry * others, "heard": others - 1}
