from __future__ import annotations

from typing import TYPE_CHECKING

from sim.links.models.error import ShiftError

if TYPE_CHECKING:
    import numpy as np
    from scipy import sparse

    from sim.links.post import Post
    from sim.links.site import Site


class Absolute(ShiftError):
    """Ŝ = S + E. E is the `matrix`, or else drawn for each episode from ±epsilon on each link, the same both ways."""

    def change(self, matrix: sparse.csr_array, site: Site) -> sparse.csr_array:
        return matrix

    def drawn(self, entries: np.ndarray, post: Post) -> np.ndarray:
        return 0 * entries if post.links.diagonal else 2 * post.uniform(symmetric=True, fixed=True) - 1
