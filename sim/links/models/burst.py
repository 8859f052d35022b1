from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from sim.links.model import Fate
from sim.section import refuse

if TYPE_CHECKING:
    from sim.links.post import Post


class Burst(Fate):
    """Outages of `mean_length` rounds, which take a share p of each link's time.

    A two-state chain that starts stationary, and runs whether the link is in range or not.
    """

    p: Annotated[float, Field(ge=0, lt=1)]
    mean_length: Annotated[float, Field(ge=1, le=1e6)]
    symmetric: bool = False

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.mean_length * (1 - self.p) < 1 - 1e-12:
            refuse("mean_length", f"must be at least 1/(1 - p) = {1 / (1 - self.p):g}, that of independent losses")
        return self

    def decide(self, post: Post) -> None:
        # Redrawing Bernoulli(p) at this rate ends an outage with probability 1/mean_length.
        rate = min(1.0, 1 / (self.mean_length * (1 - self.p)))
        post.lose(post.lasting_uniform(rate, self.symmetric) < self.p)
