"""How a world describes its metrics to whoever reads a result, and its readings and action to whoever builds a node."""

from typing import Literal, NamedTuple

AXES = "the world's axes, which all nodes share"


class Metric(NamedTuple):
    """Names a metric in words, and says what it means. A share lies from 0 to 1, and gets an interval that does."""

    title: str
    meaning: str = ""
    unit: str = ""
    better: Literal["lower", "higher"] = "lower"
    is_share: bool = False

    @property
    def sign(self) -> int:
        """The factor that makes a larger value the worse one."""
        return 1 if self.better == "lower" else -1


class Quantity(NamedTuple):
    """Says what the numbers of a reading or an action are, in their order, and in which `unit` and `frame`."""

    meaning: str
    unit: str = ""
    frame: str = ""
