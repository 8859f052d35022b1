from __future__ import annotations

from typing import TYPE_CHECKING

from sim.links.models.error import ShiftError

if TYPE_CHECKING:
    import numpy as np
    from scipy import sparse

    from sim.links.post import Post
    from sim.links.site import Site


class Relative(ShiftError):
    """Ŝ = S + EᵀS + SE. E is the `matrix`, or else diagonal and drawn for each episode from ±epsilon/2."""

    def change(self, matrix: sparse.csr_array, site: Site) -> sparse.csr_array:
        shift = site.nominal_shift()
        return matrix.T @ shift + shift @ matrix

    def drawn(self, entries: np.ndarray, post: Post) -> np.ndarray:
        links = post.links
        own, theirs = (rows.uniform(post.key)[:, 0] for rows in (links.receivers, links.senders))
        return entries * (post.at_receiver(own) + post.at_sender(theirs) - 1)
