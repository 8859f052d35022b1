from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import PrivateAttr

from sim.errors import InputError
from sim.links.model import Fate
from sim.section import Label

if TYPE_CHECKING:
    from scipy import sparse

    from sim.links.post import Post
    from sim.links.site import Site


class Cut(Fate):
    """Loses every message on the named `links`: in both directions, or if `directed` from the first node only."""

    links: list[tuple[Label, Label]]
    directed: bool = False
    _cut: sparse.csr_array = PrivateAttr()

    def prepare(self, site: Site) -> None:
        self._cut, possible = site.named_links(self.links, self.directed), site.possible_links()
        if possible is not None and self.links:
            sender, receiver = site.world.find(label for pair in self.links for label in pair).reshape(-1, 2).T
            there = (possible if self.directed else possible + possible.T)[receiver, sender]
            for link in (there == 0).nonzero()[0][:1]:
                raise InputError("there is no link from '{}' to '{}' to cut".format(*self.links[link]))

    def decide(self, post: Post) -> None:
        post.lose(post.look_up(self._cut) != 0)
