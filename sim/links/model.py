"""The five things that a link model can be. A model is a section of the scenario, with one method."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import Field, model_validator

from sim.errors import InputError, suggestion
from sim.section import Kinded, Whole, refuse

if TYPE_CHECKING:
    import numpy as np
    from scipy import sparse

    from gnn.inbox import Fields
    from sim.draws import Rows
    from sim.links.post import Post
    from sim.links.site import Site


DEGREE = "_degree"  # the header that a message carries for the `normalized` shift


class LinkModel(Kinded):
    """Acts from step `from` up to, but not including, step `until`."""

    start: Whole = Field(0, alias="from")
    until: Whole | None = None

    @model_validator(mode="after")
    def _ordered_window(self) -> Self:
        if self.until is not None and self.until <= self.start:
            refuse("until", f"must be later than 'from', which is {self.start}")
        return self

    def active(self, step: int) -> bool:
        return self.start <= step and (self.until is None or step < self.until)

    def prepare(self, site: Site) -> None:
        """Find nodes and read files, once, before the run. Raises InputError."""


class Fate(LinkModel):
    """Loses or delays messages."""

    def decide(self, post: Post) -> None:
        raise NotImplementedError

    @property
    def longest_delay(self) -> int:
        return 0


class Outage(LinkModel):
    """Takes nodes down: they neither send nor hear, and their memory is frozen."""

    keeps_acting: ClassVar[bool] = False  # whether a node that is down repeats its last action, or takes none

    def down(self, rows: Rows, step: int, key: int) -> np.ndarray:
        """[rows], which of them are down. `key` is this model's, for `rows.uniform`."""
        raise NotImplementedError


class Distortion(LinkModel):
    """Changes the values in a message: in the named `fields`, or in all."""

    per_link: ClassVar[bool] = True  # False if all receivers get the same values, which is cheaper
    copies: ClassVar[bool] = False  # True if it takes a row a sender and itself makes a row a link, which saves a pass
    fields: list[str] | None = None

    def prepare(self, site: Site) -> None:
        if site.messages is None:
            return
        sent = [name for message in site.messages for name in message]
        for name in set(self.fields or ()) - set(sent):
            raise InputError(f"fields: the messages have no field '{name}'; {suggestion(name, dict.fromkeys(sent))}")

    def affects(self, field: str) -> bool:
        return field != DEGREE and (self.fields is None or field in self.fields)

    def distort(self, fields: Fields, post: Post) -> Fields:
        """The fields as they arrive. They have a row a link if the model is `per_link`, and else a row a sender."""
        raise NotImplementedError

    def sizes(self, widths: dict[str, int]) -> dict[str, int]:
        """The bits on the air of each of these fields, if the model changes it."""
        return {}


class Reweighing(LinkModel):
    """Changes the finished shift, after normalising and scaling. Sensing and classical controllers never see it."""

    def reweigh(self, entries: np.ndarray, post: Post) -> np.ndarray:
        """Ŝ[receiver, sender] from S[receiver, sender]. The diagonal comes as links from each node to itself."""
        raise NotImplementedError


class Topology(LinkModel):
    """Changes which links there are."""

    def reshape(self, matrix: sparse.csr_array, random: np.random.Generator) -> sparse.csr_array:
        """One episode's new adjacency matrix. Where nodes move, it holds the links that ignore range."""
        raise NotImplementedError

    def opens(self) -> sparse.csr_array | None:
        """The links that it is known beforehand to add."""
        return None
