"""The paper's perturbations, which turn the shift S into Ŝ."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field, PrivateAttr
from scipy import sparse

from sim.links.model import Reweighing
from sim.readers.graph_spec import GraphSpec
from sim.section import NonNegative

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor

    from sim.draws import Rows
    from sim.links.context import Context
    from sim.links.post import Post


class Dilation(Reweighing):
    """Ŝ = (1 + epsilon) S."""

    epsilon: Annotated[float, Field(ge=-1)]

    def reweigh(self, entries: Tensor, post: Post) -> Tensor:
        return entries * (1 + self.epsilon)


class ShiftError(Reweighing):
    """An error E in the shift. It is drawn at random to a size `epsilon`, or is a `matrix`, read like a graph."""

    epsilon: NonNegative | None = None
    matrix: GraphSpec | None = None
    _change: sparse.csr_array = PrivateAttr()
    one_of: ClassVar = ("epsilon", "matrix")

    def prepare(self, context: Context) -> None:
        if self.matrix is not None:
            self._change = self.change(context.read_matrix(self.matrix), context).tocsr().sorted_indices()
            context.require_links(self._change)

    def reweigh(self, entries: Tensor, post: Post) -> Tensor:
        if self.epsilon is None:
            return entries + post.look_up(self._change)
        return entries + self.epsilon * self.drawn(entries, post)

    def change(self, matrix: sparse.csr_array, context: Context) -> sparse.csr_array:
        """Gives Ŝ − S, where E is this matrix."""
        raise NotImplementedError

    def drawn(self, entries: Tensor, post: Post) -> Tensor:
        """Gives Ŝ − S on the post's links, where E is drawn for an epsilon of 1."""
        raise NotImplementedError


class Relative(ShiftError):
    """Ŝ = S + EᵀS + SE. E is the `matrix`, or else diagonal and drawn for each episode from ±epsilon/2."""

    def change(self, matrix: sparse.csr_array, context: Context) -> sparse.csr_array:
        shift = context.nominal_shift()
        return matrix.T @ shift + shift @ matrix

    def drawn(self, entries: Tensor, post: Post) -> Tensor:
        links = post.links
        receiver = links.at_receiver(_node_draws(links.receivers, post.key))
        sender = links.at_sender(_node_draws(links.senders, post.key))
        return entries * receiver.add_(sender).sub_(1)


class Absolute(ShiftError):
    """Ŝ = S + E. E is the `matrix`, or else drawn for each episode from ±epsilon on each link, the same both ways."""

    def change(self, matrix: sparse.csr_array, context: Context) -> sparse.csr_array:
        return matrix

    def drawn(self, entries: Tensor, post: Post) -> Tensor:
        if post.links.diagonal:
            return entries.new_zeros(len(entries))
        return post.uniform(symmetric=True, fixed=True).mul_(2).sub_(1)


def _node_draws(rows: Rows, key: int) -> np.ndarray:
    if (Relative, key) not in rows.memo:
        rows.memo[Relative, key] = rows.uniform(key)[:, 0]
    return rows.memo[Relative, key]
