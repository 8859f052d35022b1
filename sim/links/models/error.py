"""For the two errors in a shift's weights, the relative and the absolute."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from pydantic import PrivateAttr

from sim.links.model import Reweighing
from sim.readers.graph_spec import GraphSpec
from sim.section import NonNegative

if TYPE_CHECKING:
    import numpy as np
    from scipy import sparse

    from sim.links.post import Post
    from sim.links.site import Site


class ShiftError(Reweighing):
    """An error drawn at random to a size `epsilon`, or a given `matrix`, which is read like a graph."""

    epsilon: NonNegative | None = None
    matrix: GraphSpec | None = None
    _change: sparse.csr_array = PrivateAttr()
    one_of: ClassVar = ("epsilon", "matrix")

    def prepare(self, site: Site) -> None:
        matrix = None if self.matrix is None else site.read_matrix(self.matrix)
        if matrix is not None and site.shift is not None:
            self._change = self.change(matrix, site).tocsr().sorted_indices()
            site.require_links(self._change)

    def reweigh(self, entries: np.ndarray, post: Post) -> np.ndarray:
        if self.epsilon is None:
            return entries + post.look_up(self._change)
        return entries + self.epsilon * self.drawn(entries, post)

    def change(self, matrix: sparse.csr_array, site: Site) -> sparse.csr_array:
        """Ŝ − S, for a given matrix."""
        raise NotImplementedError

    def drawn(self, entries: np.ndarray, post: Post) -> np.ndarray:
        """Ŝ − S on these links, for an epsilon of 1."""
        raise NotImplementedError
