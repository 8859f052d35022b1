"""What strikes during an episode, as plain data, so that a saved run can show where and when it did."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Incident:
    """A fault or a disturbance that lasts from the step `start` up to the step `until`, or else to the end.

    nodes      the numbers of the nodes that it singles out, which are drawn with a ring
    links      the pairs of node numbers that it breaks, which are drawn as a crossed line
    is_random  whether each episode draws its own, so that it has no place on a mean over the episodes
    """

    label: str
    start: int
    until: int | None = None
    nodes: Sequence[int] = ()
    links: Sequence[Sequence[int]] = ()
    is_random: bool = False

    def active(self, step: int) -> bool:
        """Says whether it lasts through this step."""
        return self.start <= step and (self.until is None or step < self.until)
