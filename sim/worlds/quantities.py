"""How a world describes its readings and its action to whoever builds a real node."""

from typing import NamedTuple

AXES = "the world's axes, which all nodes share"


class Quantity(NamedTuple):
    """Says what the numbers of a reading or an action are, in their order, and in which `unit` and `frame`."""

    meaning: str
    unit: str = ""
    frame: str = ""
