from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field, PrivateAttr

from sim.errors import InputError
from sim.links.model import Topology
from sim.section import Count, Label, Positive

if TYPE_CHECKING:
    import numpy as np
    from scipy import sparse

    from sim.links.site import Site


class Add(Topology):
    """New links, in both directions and at any distance: those named in `links`, or `count` drawn for each episode."""

    links: Annotated[list[tuple[Label, Label]], Field(min_length=1)] | None = None
    count: Annotated[Count, Field(le=10**7)] | None = None
    weight: Positive = 1.0
    _named: sparse.csr_array | None = PrivateAttr(None)
    one_of: ClassVar = ("links", "count")

    def prepare(self, site: Site) -> None:
        graph, nodes = site.world.graph, site.world.nodes
        if graph is None and self.weight != 1:
            raise InputError("weight: where nodes move, every link weighs 1")
        free = nodes * (nodes - 1) // 2 - (graph.links if graph else 0)
        if self.count and self.count > free:
            raise InputError(f"count: only {free:,} pairs of nodes have no link yet")
        if self.links:
            self._named = site.named_links(self.links, directed=False)

    def reshape(self, matrix: sparse.csr_array, random: np.random.Generator) -> sparse.csr_array:
        from sim.links.pairs import free_pairs, symmetric

        if self._named is not None:
            return matrix + (self._named - self._named * (matrix != 0)) * self.weight
        assert self.count is not None
        return matrix + symmetric(free_pairs(matrix, self.count, random), matrix.shape[0]) * self.weight

    def opens(self) -> sparse.csr_array | None:
        return self._named
