from __future__ import annotations

from typing import TYPE_CHECKING

from sim.links.model import Fate
from sim.section import Steps

if TYPE_CHECKING:
    from sim.links.post import Post


class Delay(Fate):
    """Each message takes `rounds` more rounds, plus from 0 to `jitter` drawn evenly, so that some overtake others."""

    rounds: Steps = 0
    jitter: Steps = 0

    @property
    def longest_delay(self) -> int:
        return self.rounds + self.jitter

    def decide(self, post: Post) -> None:
        post.postpone(self.rounds + ((post.uniform() * (self.jitter + 1)).astype("int32") if self.jitter else 0))
