from __future__ import annotations

import zlib
from typing import TYPE_CHECKING, ClassVar

from sim.links.model import Distortion
from sim.section import NonNegative

if TYPE_CHECKING:
    from gnn.inbox import Fields
    from sim.links.post import Post


class Noise(Distortion):
    """Adds normal noise of standard deviation `std` to each value, independently on each link."""

    std: NonNegative

    copies: ClassVar = True

    def distort(self, fields: Fields, post: Post) -> Fields:
        return {name: post.noisy(values, self.std, zlib.crc32(name.encode()) >> 2) for name, values in fields.items()}
