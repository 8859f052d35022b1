"""Assigns trips to routes at a user equilibrium, in which no driver could save time by taking another."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse
from scipy.sparse import csgraph

from sim.readers.files import error
from sim.readers.tntp import Roads

ITERATIONS = 200
GAP = 1e-4
MAX_ROUTES = 2_000_000  # origins × nodes: the size of the shortest-path trees of one iteration


class RouteFlows(NamedTuple):
    """Holds the trips that start on each road [roads], and those that turn from one into another [roads, roads]."""

    starting: np.ndarray
    turning: sparse.csr_array

    @property
    def flow(self) -> np.ndarray:
        """All the trips that use each road, [roads]."""
        return self.starting + self.turning.sum(0)

    def toward(self, other: "RouteFlows", share: float) -> "RouteFlows":
        """Moves this share of the trips to the `other` routes."""
        return RouteFlows(*((1 - share) * own + share * theirs for own, theirs in zip(self, other, strict=True)))


class AllOrNothing:
    """Sends every trip along its quickest route."""

    def __init__(self, roads: Roads, trips: sparse.coo_array, path: Path) -> None:
        self.trips = trips
        self.path = path
        self.size = roads.nodes + roads.first_through

        def leaving(node: np.ndarray) -> np.ndarray:
            """Gives the node that roads leave from. A zone that no route may pass is split, and they leave a copy."""
            return np.where(node < roads.first_through, node + roads.nodes, node)

        self.ends = leaving(roads.tail), roads.head
        self.origins, self.origin = np.unique(leaving(trips.row), return_inverse=True)
        if len(self.origins) * roads.nodes > MAX_ROUTES:
            size = f"{len(self.origins):,} origins × {roads.nodes:,} nodes"
            raise error(path, None, f"{size} are too many to route; the limit is {MAX_ROUTES:,}")
        self.numbers = sparse.csr_array((np.arange(len(roads.tail)), self.ends), shape=(self.size,) * 2)

    def __call__(self, times: np.ndarray) -> RouteFlows:
        graph = sparse.csr_array((times + 1e-9, self.ends), shape=(self.size,) * 2)
        _, before = csgraph.dijkstra(graph, indices=self.origins, return_predecessors=True)
        has_no_route = before[self.origin, self.trips.col] < 0
        if has_no_route.any():
            k = has_no_route.argmax()
            ends = f"from node {self.trips.row[k] + 1} to node {self.trips.col[k] + 1}"
            raise error(self.path, None, f"there are trips {ends}, and no route")
        # An entry for each node of each origin's tree. Trips flow from the leaves toward the root.
        tree, node = np.nonzero(before >= 0)
        entry = np.full(before.shape, -1)
        entry[tree, node] = np.arange(len(tree))
        road = self.numbers[before[tree, node], node]
        parent = entry[tree, before[tree, node]]
        flow = np.bincount(entry[self.origin, self.trips.col], self.trips.data, len(tree))
        above = parent.copy()
        while (live := above >= 0).any():  # each pass doubles the depth of the subtree that an entry has summed
            flow += np.bincount(above[live], flow[live], len(flow))
            above[live] = above[above[live]]
        first = parent < 0
        turns = (parent >= 0) & (flow > 0)
        turning = sparse.csr_array((flow[turns], (road[parent[turns]], road[turns])), shape=(len(times),) * 2)
        return RouteFlows(np.bincount(road[first], flow[first], len(times)), turning)


def equilibrium(roads: Roads, route: AllOrNothing) -> RouteFlows:
    """Routes the trips by conjugate Frank–Wolfe steps, until they could save only the share GAP of their time."""

    def times(flow: np.ndarray) -> np.ndarray:
        return roads.time * (1 + roads.b * (flow.clip(min=0) / roads.capacity) ** roads.power)

    def slope(step: float, flow: np.ndarray, change: np.ndarray) -> float:
        return float(times(flow + step * change) @ change)

    routes = route(roads.time)
    aim = routes
    for _ in range(ITERATIONS):
        flow = routes.flow
        quickest = route(times(flow))
        fresh, former = quickest.flow - flow, aim.flow - flow
        if -slope(0, flow, fresh) <= GAP * slope(0, flow, flow):
            break
        bent = former * (times(flow + 1e-4 * roads.capacity) - times(flow)) / roads.capacity  # ∝ the Hessian's product
        apart = bent @ (fresh - former)
        aim = quickest.toward(aim, np.clip(bent @ fresh / apart, 0, 0.95) if apart else 0)
        if slope(0, flow, aim.flow - flow) >= 0:
            aim = quickest
        line = flow, aim.flow - flow
        step = 1.0 if slope(1, *line) <= 0 else optimize.brentq(slope, 0, 1, line, disp=False)
        routes = routes.toward(aim, step)
    return routes
