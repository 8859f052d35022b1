from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import PrivateAttr

from sim.links.model import Fate
from sim.section import Positive, Probability

if TYPE_CHECKING:
    import numpy as np

    from sim.links.post import Post
    from sim.links.site import Site


class Jam(Fate):
    """A node within `radius` of a jammer loses each message to it with probability p. What it sends gets out.

    The jammer starts at `centre`, and moves at `velocity`.
    """

    centre: tuple[float, float] = (0.0, 0.0)
    radius: Positive
    p: Probability = 1.0
    velocity: tuple[float, float] = (0.0, 0.0)
    _stride: np.ndarray = PrivateAttr()

    def prepare(self, site: Site) -> None:
        import numpy as np

        site.require_positions()
        self._stride = np.multiply(self.velocity, site.world.dt)

    def decide(self, post: Post) -> None:
        links, (x, y) = post.links, self._stride * (post.step - self.start) + self.centre
        assert links.positions is not None
        jammed = (links.positions[:, 0] - x) ** 2 + (links.positions[:, 1] - y) ** 2 <= self.radius**2
        post.lose(post.at_receiver(jammed) & post.chance(self.p))
