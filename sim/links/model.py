"""The five things that a link model can be. A model is a section of the scenario, with one method."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import Field, model_validator

from sim.errors import InputError, suggestion
from sim.section import Kinded, Whole, refuse

if TYPE_CHECKING:
    from collections.abc import Sequence

    import numpy as np
    from scipy import sparse
    from torch import Tensor

    from gnn.inbox import Fields
    from sim.draws import Rows
    from sim.links.context import Context
    from sim.links.post import Post
    from sim.worlds.shapes import Shape


DEGREE = "_degree"  # the field in which a message carries its sender's degree, for the `normalized` shift
STRENGTH = "_strength"  # the field that a receiver adds to a message, where there is a radio


class LinkModel(Kinded):
    """A fault of the links, which acts from the step `from` up to, but not including, the step `until`."""

    start: Whole = Field(0, alias="from")
    until: Whole | None = None

    own_ranges: ClassVar[tuple[str, ...]] = ()  # the keys in whose `between` it draws itself, also in training

    @model_validator(mode="after")
    def _ordered_window(self) -> Self:
        if self.until is not None and self.until <= self.start:
            refuse("until", f"must be later than 'from', which is {self.start}")
        return self

    def active(self, step: int) -> bool:
        return self.start <= step and (self.until is None or step < self.until)

    def prepare(self, context: Context) -> None:
        """Finds the nodes and reads the files that the model names, once, before the run. Raises InputError."""

    @property
    def longest_delay(self) -> int:
        """The most rounds by which it delays a message. The memory that a run needs is estimated from it."""
        return 0

    @property
    def compiles(self) -> bool:
        """Whether it can be part of a compiled step. It may then only lose messages, by chance alone."""
        return False

    def singles_out(self, rows: Rows, key: int) -> Sequence[int]:
        """Gives the numbers of the nodes that figures mark while the model is active. `rows` are one episode's."""
        return ()

    def shapes(self, step: int) -> Sequence[Shape]:
        """Gives what figures show of the model in a step in which it is active, such as the place of a jammer."""
        return ()


class Fate(LinkModel):
    """Loses or delays messages."""

    gives_strength: ClassVar[bool] = False  # whether it sets `post.strength`; it then decides before the others

    def decide(self, post: Post) -> None:
        """Calls `post.lose` or `post.postpone`."""
        raise NotImplementedError


class Outage(LinkModel):
    """Takes nodes down: they neither send nor hear, and their memory is frozen."""

    keeps_acting: ClassVar[bool] = False  # whether a node that is down repeats its last action, or takes none

    def down(self, rows: Rows, step: int, key: int) -> np.ndarray:
        """Says whether each of the rows is down. `key` is this model's own, for `rows.uniform`."""
        raise NotImplementedError

    def keep(self, post: Post) -> bool:
        """May postpone each message until its receiver is up, and says whether it has. Otherwise such a one is lost."""
        return False


class Distortion(LinkModel):
    """Changes the real numbers in the messages that arrive: in the named `fields`, or in all."""

    per_link: ClassVar[bool] = True  # False if all receivers get the same values, which is cheaper
    expands_to_links: ClassVar[bool] = False  # True if it reads each link's row by `post.links.sender`, to save a copy
    fields: list[str] | None = None

    def prepare(self, context: Context) -> None:
        sent = dict.fromkeys(name for message in context.messages for name in message)
        for name in self.fields or ():
            if name not in sent:
                raise InputError(f"fields: the messages have no field '{name}'; {suggestion(name, sent)}")

    def affects(self, field: str) -> bool:
        return field != DEGREE and (self.fields is None or field in self.fields)

    def distort(self, fields: Fields, post: Post) -> Fields:
        """Gives the fields as they arrive. They have one row per link if `per_link`, or else per sender."""
        raise NotImplementedError

    def sizes(self, widths: dict[str, int]) -> dict[str, int]:
        """Gives the bits that each field takes on the air, for those of these fields whose size the model changes."""
        return {}


class Reweighing(LinkModel):
    """Changes the finished shift, after normalising and scaling. Sensing and classical controllers never see it."""

    def reweigh(self, entries: Tensor, post: Post) -> Tensor:
        """Turns S[receiver, sender] into Ŝ[receiver, sender]. The diagonal comes as links from each node to itself."""
        raise NotImplementedError


class Topology(LinkModel):
    """Changes which links there are."""

    def reshape(self, matrix: sparse.csr_array, random: np.random.Generator) -> sparse.csr_array:
        """Gives one episode's new adjacency matrix. Where nodes move, that holds the links which ignore range."""
        raise NotImplementedError

    def opens(self) -> sparse.csr_array | None:
        """Gives the links that it adds, if those are known before the run."""
        return None
