"""A road network with its mean traffic."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sim.graph import Graph

SPEED = 50 / 3.6  # m/s, at free flow
SPACING = 7.5  # the metres that a queued vehicle takes
LANE = 1800.0  # a lane's saturation flow, in vehicles an hour


@dataclass(frozen=True)
class City:
    """Holds a city's roads and their mean traffic.

    Road r runs from intersection `tail[r]` to `head[r]`. An end below zero is a place outside the city.

    seconds    [roads], at free flow
    capacity   [roads], the saturation flow, in vehicles an hour like all that follow
    starting   [roads], the trips that begin on the road
    turning    [roads, roads], the flow from one road into the next. What enters a road and does not turn ends there.
    alone      [roads], whether the road must have a phase to itself
    """

    labels: Sequence[str]
    positions: np.ndarray | None
    tail: np.ndarray
    head: np.ndarray
    seconds: np.ndarray
    capacity: np.ndarray
    starting: np.ndarray
    turning: sparse.coo_array
    alone: np.ndarray | None = None

    def graph(self) -> Graph:
        """The intersections at the two ends of a road hear each other, even if it is one-way."""
        inside = (self.tail >= 0) & (self.head >= 0)
        nodes = len(self.labels)
        roads = sparse.csr_array((np.ones(inside.sum()), (self.head[inside], self.tail[inside])), shape=(nodes, nodes))
        return Graph(self.labels, (roads + roads.T).astype(bool).astype(np.float64).sorted_indices(), self.positions)
