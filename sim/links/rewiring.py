"""The link models that change which links there are. Pairs of nodes are [2, pairs], with the lower number first."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from pydantic import Field, PrivateAttr
from scipy import sparse

from sim.errors import InputError
from sim.graph import linked_pairs, require_degrees
from sim.links.model import Topology
from sim.readers.graph_spec import GraphSpec
from sim.section import Count, Label, Positive, Probability

if TYPE_CHECKING:
    from sim.links.context import Context


class Add(Topology):
    """New links, in both directions and at any distance: those named in `links`, or `count` drawn for each episode."""

    links: Annotated[list[tuple[Label, Label]], Field(min_length=1)] | None = None
    count: Annotated[Count, Field(le=10**7)] | None = None
    weight: Positive = 1.0
    _named: sparse.csr_array | None = PrivateAttr(None)
    one_of: ClassVar = ("links", "count")

    def prepare(self, context: Context) -> None:
        graph = context.world.graph
        nodes = context.world.nodes
        if graph is None and self.weight != 1:
            raise InputError("weight: where nodes move, every link weighs 1")
        free = nodes * (nodes - 1) // 2 - (graph.links if graph else 0)
        if self.count and self.count > free:
            raise InputError(f"count: only {free:,} pairs of nodes have no link yet")
        if self.links:
            self._named = context.named_links(self.links, directed=False)

    def reshape(self, matrix: sparse.csr_array, random: np.random.Generator) -> sparse.csr_array:
        if self._named is not None:
            return matrix + (self._named - self._named * (matrix != 0)) * self.weight
        assert self.count is not None
        pairs = free_pairs(matrix, self.count, random)
        one_way = sparse.csr_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=matrix.shape)
        return matrix + (one_way + one_way.T) * self.weight

    def opens(self) -> sparse.csr_array | None:
        return self._named


class Rewire(Topology):
    """Moves a `fraction` of a fixed graph's links, with their weights and directions, to pairs that had none."""

    fraction: Probability

    def prepare(self, context: Context) -> None:
        context.graph()

    def reshape(self, matrix: sparse.csr_array, random: np.random.Generator) -> sparse.csr_array:
        linked = linked_pairs(matrix)
        new = free_pairs(matrix, round(self.fraction * linked.shape[1]), random)
        if not new.size:
            return matrix
        old = linked[:, random.choice(linked.shape[1], new.shape[1], replace=False)]
        before, after = (tuple(np.concatenate([pairs, pairs[::-1]], 1)) for pairs in (old, new))
        taken, given = (sparse.csr_array((matrix[before], places), shape=matrix.shape) for places in (before, after))
        return matrix - taken + given


class Swap(Topology):
    """The nodes run on an estimate of a fixed graph, matched by label. The shift keeps its nominal scale.

    The estimate may use only the links that exist, unless `new_links` says that any two nodes can be joined.
    """

    graph: GraphSpec
    new_links: bool = False
    _estimate: sparse.csr_array = PrivateAttr()

    def prepare(self, context: Context) -> None:
        self._estimate = context.read_matrix(self.graph)
        require_degrees(self._estimate, context.world.labels, context.shift)
        if not self.new_links:
            context.require_links(self._estimate, "; set new_links: true if the nodes can open such links")

    def reshape(self, matrix: sparse.csr_array, random: np.random.Generator) -> sparse.csr_array:
        return self._estimate

    def opens(self) -> sparse.csr_array:
        return self._estimate


def free_pairs(matrix: sparse.csr_array, count: int, random: np.random.Generator) -> np.ndarray:
    """Draws `count` distinct pairs evenly from those that have no link, or gives all of those if they are fewer."""
    nodes = matrix.shape[0]
    each = np.arange(nodes, dtype=np.int64)
    firsts = each * nodes - each * (each + 1) // 2  # with all pairs in ascending order, the first one of each node
    low, high = linked_pairs(matrix)
    taken = firsts[low] + high - low - 1
    free = nodes * (nodes - 1) // 2 - len(taken)
    ranks = random.choice(free, min(count, free), replace=False)
    numbers = ranks + np.searchsorted(taken - np.arange(len(taken)), ranks, side="right")
    low = np.searchsorted(firsts, numbers, side="right") - 1
    return np.stack([low, numbers - firsts[low] + low + 1])
