from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import PrivateAttr

from sim.errors import InputError
from sim.links.model import Fate
from sim.section import Positive, Probability

if TYPE_CHECKING:
    from sim.links.post import Post
    from sim.links.site import Site


class Loss(Fate):
    """Loses each message with probability p, which may grow with distance.

    With `p_far`, a link of length d loses p + (p_far − p) min(d / distance, 1)^exponent.
    """

    p: Probability
    symmetric: bool = False
    p_far: Probability | None = None
    distance: Positive | None = None
    exponent: Positive = 2.0
    _far: float = PrivateAttr()

    def prepare(self, site: Site) -> None:
        if self.p_far is not None:
            site.require_positions()
            far = self.distance or (site.world.motion and site.world.motion.radius)
            if not far:
                raise InputError("distance: missing; give the length at which the loss reaches p_far")
            self._far = far

    def decide(self, post: Post) -> None:
        if self.p_far is None:
            post.lose(post.chance(self.p, self.symmetric))
        else:
            farness = (post.distance / self._far).clip(max=1) ** self.exponent
            post.lose(post.uniform(self.symmetric) < self.p + (self.p_far - self.p) * farness)
