"""A link model of one's own: a node takes in about `capacity` messages a round, and loses the rest."""

from sim.links.model import Fate
from sim.links.post import Post


class Congestion(Fate):
    capacity: float = 4.0

    def decide(self, post: Post) -> None:
        row = post.links.receiver
        post.lose(post.uniform() > self.capacity / row.bincount()[row])
