from __future__ import annotations

from typing import TYPE_CHECKING

from sim.links.model import Topology
from sim.section import Probability

if TYPE_CHECKING:
    import numpy as np
    from scipy import sparse

    from sim.links.site import Site


class Rewire(Topology):
    """Moves a `fraction` of a fixed graph's links, with their weights and directions, to pairs that had none."""

    fraction: Probability

    def prepare(self, site: Site) -> None:
        site.graph()

    def reshape(self, matrix: sparse.csr_array, random: np.random.Generator) -> sparse.csr_array:
        import numpy as np
        from scipy import sparse

        from sim.links.pairs import free_pairs, linked_pairs

        linked = linked_pairs(matrix)
        new = free_pairs(matrix, round(self.fraction * linked.shape[1]), random)
        if not new.size:
            return matrix
        old = linked[:, random.choice(linked.shape[1], new.shape[1], replace=False)]
        before, after = (tuple(np.concatenate([pairs, pairs[::-1]], 1)) for pairs in (old, new))
        taken, given = (sparse.csr_array((matrix[before], places), shape=matrix.shape) for places in (before, after))
        return matrix - taken + given
