from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from sim.links.model import Reweighing

if TYPE_CHECKING:
    import numpy as np

    from sim.links.post import Post


class Dilation(Reweighing):
    """Ŝ = (1 + epsilon) S."""

    epsilon: Annotated[float, Field(ge=-1)]

    def reweigh(self, entries: np.ndarray, post: Post) -> np.ndarray:
        return entries * (1 + self.epsilon)
