from __future__ import annotations

from typing import TYPE_CHECKING

from sim.links.model import Fate
from sim.links.models.chosen import Chosen

if TYPE_CHECKING:
    from sim.links.post import Post


class Partition(Chosen, Fate):
    """Loses every message between the chosen nodes and the rest. It heals at `until`."""

    def decide(self, post: Post) -> None:
        sides = self.chosen(post.links.senders, post.key)
        post.lose(post.at_sender(sides) != post.at_receiver(sides))
