"""How a world describes its metrics to whoever reads a result, and its readings and action to whoever builds a node."""

from typing import Literal, NamedTuple

AXES = "the world's axes, which all nodes share"

Better = Literal["lower", "higher", "neither"]


class Metric(NamedTuple):
    """Names a metric in words, and says what it means, for every table and figure that shows it.

    A metric that only describes a run is better `neither` way. A share lies from 0 to 1, and so does its interval.
    """

    title: str
    meaning: str = ""
    unit: str = ""
    better: Better = "lower"
    is_share: bool = False

    @property
    def sign(self) -> int:
        """The factor that makes a larger value the worse one."""
        return -1 if self.better == "higher" else 1

    @property
    def label(self) -> str:
        """The name in words with the unit, as an axis or a column shows it."""
        return with_unit(self.title, self.unit)


def with_unit(words: str, unit: str) -> str:
    """Writes the label of an axis or a column, as in "delay (s)"."""
    return f"{words} ({unit})" if unit else words


DEVIATION_METRIC = Metric(
    "change of the outputs",
    "how far the link faults move all outputs from those on perfect links, in the Frobenius norm",
)


class Quantity(NamedTuple):
    """Says what the numbers of a reading or an action are, in their order, and in which `unit` and `frame`."""

    meaning: str
    unit: str = ""
    frame: str = ""
