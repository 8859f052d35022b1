"""A city from TNTP files: its trips take the routes of a user equilibrium, which give the turning shares."""

from pathlib import Path

import numpy as np
from scipy import optimize, sparse
from scipy.sparse import csgraph

from sim.readers.files import error
from sim.readers.tntp import Roads, read_positions, read_roads, read_trips
from sim.worlds.traffic.city import City
from sim.worlds.traffic.spec import TntpSpec

ITERATIONS, GAP = 100, 1e-4
MAX_ROUTES = 2_000_000  # origins × nodes: the size of the shortest-path trees of one iteration


def tntp_city(spec: TntpSpec) -> City:
    """Nodes that no road touches are left out."""
    roads = read_roads(spec.network)
    trips = read_trips(spec.trips, roads.nodes)
    used, ends = np.unique([roads.tail, roads.head], return_inverse=True)
    positions = None if spec.nodes is None else read_positions(spec.nodes, used)
    starting, turning = equilibrium(roads, Router(roads, trips, spec.trips))
    labels, (tail, head) = [str(node + 1) for node in used], ends.reshape(2, -1)
    return City(labels, positions, tail, head, roads.time * spec.time_unit, roads.capacity, starting, turning.tocoo())


class Router:
    """Sends every trip along its quickest route."""

    def __init__(self, roads: Roads, trips: sparse.coo_array, path: Path) -> None:
        self.trips, self.path, self.size = trips, path, roads.nodes + roads.first_through

        def leaving(node: np.ndarray) -> np.ndarray:
            """A zone that no route may pass is split in two, and its roads leave from the copy."""
            return np.where(node < roads.first_through, node + roads.nodes, node)

        self.ends = leaving(roads.tail), roads.head
        self.origins, self.origin = np.unique(leaving(trips.row), return_inverse=True)
        if len(self.origins) * roads.nodes > MAX_ROUTES:
            size = f"{len(self.origins):,} origins × {roads.nodes:,} nodes"
            raise error(path, None, f"{size} are too many to route; the limit is {MAX_ROUTES:,}")
        self.numbers = sparse.csr_array((np.arange(len(roads.tail)), self.ends), shape=(self.size,) * 2)

    def __call__(self, times: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
        """The trips that start on each road [roads], and that turn from one into another [roads, roads]."""
        graph = sparse.csr_array((times + 1e-9, self.ends), shape=(self.size,) * 2)
        _, before = csgraph.dijkstra(graph, indices=self.origins, return_predecessors=True)
        for k in np.flatnonzero(before[self.origin, self.trips.col] < 0)[:1]:
            ends = f"from node {self.trips.row[k] + 1} to node {self.trips.col[k] + 1}"
            raise error(self.path, None, f"there are trips {ends}, and no route")
        # An entry for each node of each origin's tree. Trips flow from the leaves toward the root.
        tree, node = np.nonzero(before >= 0)
        entry = np.full(before.shape, -1)
        entry[tree, node] = np.arange(len(tree))
        road, parent = self.numbers[before[tree, node], node], entry[tree, before[tree, node]]
        flow = np.bincount(entry[self.origin, self.trips.col], self.trips.data, len(tree))
        above = parent.copy()
        while (live := above >= 0).any():  # each pass doubles the depth of the subtree that an entry has summed
            flow += np.bincount(above[live], flow[live], len(flow))
            above[live] = above[above[live]]
        first, turns = parent < 0, (parent >= 0) & (flow > 0)
        turning = sparse.csr_array((flow[turns], (road[parent[turns]], road[turns])), shape=(len(times),) * 2)
        return np.bincount(road[first], flow[first], len(times)), turning


def equilibrium(roads: Roads, route: Router) -> tuple[np.ndarray, sparse.csr_array]:
    """Frank and Wolfe's method, until no trip could save the share GAP of its time on average, or for ITERATIONS."""

    def times(flow: np.ndarray) -> np.ndarray:
        return roads.time * (1 + roads.b * (flow.clip(min=0) / roads.capacity) ** roads.power)

    starting, turning = route(roads.time)
    for _ in range(ITERATIONS):
        flow = starting + turning.sum(0)
        now = times(flow)
        quickest = route(now)
        change = quickest[0] + quickest[1].sum(0) - flow
        if -now @ change <= GAP * (now @ flow):
            break

        def slope(step: float, flow: np.ndarray = flow, change: np.ndarray = change) -> float:
            return float(times(flow + step * change) @ change)

        step = 1.0 if slope(1) <= 0 else optimize.brentq(slope, 0, 1, disp=False)
        starting, turning = (1 - step) * starting + step * quickest[0], (1 - step) * turning + step * quickest[1]
    return starting, turning
