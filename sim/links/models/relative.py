from __future__ import annotations

from typing import TYPE_CHECKING

from sim.links.models.error import ShiftError

if TYPE_CHECKING:
    import numpy as np
    from scipy import sparse

    from sim.draws import Rows
    from sim.links.post import Post
    from sim.links.site import Site


class Relative(ShiftError):
    """Ŝ = S + EᵀS + SE. E is the `matrix`, or else diagonal and drawn for each episode from ±epsilon/2."""

    def change(self, matrix: sparse.csr_array, site: Site) -> sparse.csr_array:
        shift = site.nominal_shift()
        return matrix.T @ shift + shift @ matrix

    def drawn(self, entries: np.ndarray, post: Post) -> np.ndarray:
        own, theirs = _draws(post.links.receivers, post.key), _draws(post.links.senders, post.key)
        return entries * (post.at_receiver(own) + post.at_sender(theirs) - 1)


def _draws(rows: Rows, key: int) -> np.ndarray:
    if (Relative, key) not in rows.memo:
        rows.memo[Relative, key] = rows.uniform(key)[:, 0]
    return rows.memo[Relative, key]
