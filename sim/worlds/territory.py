"""Which nodes a world has, and who can hear whom. Nothing here imports torch."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sim.errors import InputError, suggestion
from sim.graph import Graph


@dataclass(frozen=True)
class Motion:
    """Nodes that move in the plane, and hear each other within `radius`. `acceleration` bounds its norm."""

    radius: float
    acceleration: float


class Territory:
    """A world less its physics, which is all that a link model is told of it. It has a fixed `graph` or `motion`."""

    nodes: int
    dt: float = 1.0  # the seconds in a step
    graph: Graph | None = None
    motion: Motion | None = None

    @staticmethod
    def of(graph: Graph) -> "Territory":
        territory = Territory()
        territory.nodes, territory.graph = graph.nodes, graph
        return territory

    @cached_property
    def labels(self) -> Sequence[str]:
        return [str(node) for node in range(self.nodes)] if self.graph is None else self.graph.labels

    def find(self, labels: Iterable[str]) -> np.ndarray:
        """The node numbers of the user's labels."""
        numbers = {label: node for node, label in enumerate(self.labels)}
        try:
            return np.array([numbers[label] for label in labels], dtype=np.int64)
        except KeyError as missing:
            raise InputError(f"there is no node {missing}; {suggestion(missing.args[0], numbers)}") from None
