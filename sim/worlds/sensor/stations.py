"""Where the stations stand, and how much each link is worth."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from sim.draws import WORLD, Rows
from sim.errors import InputError
from sim.graph import Graph
from sim.readers.graphs import read_graph
from sim.worlds.sensor.generated import Generated
from sim.worlds.sensor.recorded import Recorded
from sim.worlds.sensor.source import Source
from sim.worlds.sensor.spec import SensorSpec
from sim.worlds.territory import Territory

SPACING_KM, NEIGHBOURS = 20.0, 6
HALF_WEIGHT = 0.2  # the variogram at which a link weighs a half


class Stations(Territory):
    """The stations, and the `source` of the field that they read."""

    source: Source

    def __init__(self, spec: SensorSpec, seed: int) -> None:
        graph = scattered(spec.nodes or 0, seed) if spec.graph is None else read_graph(spec.graph, seed)
        if spec.field is None:
            self.source = Recorded(spec, graph.labels)
        elif graph.positions is None:
            raise InputError("graph: a generated field needs the stations' positions; give coordinates, or a series")
        else:
            self.source = Generated(spec.field, graph.positions, spec.steps or 0, seed)
        self.graph, self.nodes = weighed(graph, self.source), graph.nodes
        self.places, self.dt = places(self.graph), self.source.dt


def scattered(nodes: int, seed: int) -> Graph:
    """Stations at random in a square that grows with their number, each linked both ways to its nearest."""
    positions = Rows.grid(seed, range(1), np.arange(nodes)).uniform(WORLD - 4, 2) * SPACING_KM * nodes**0.5
    nearest = KDTree(positions).query(positions, k=range(1, min(nodes, NEIGHBOURS + 1) + 1))[1]
    ends = np.repeat(np.arange(nodes), nearest.shape[1]), nearest.ravel()
    chosen = sparse.csr_array((np.ones(nearest.size), ends), shape=(nodes, nodes))
    return Graph([str(node) for node in range(nodes)], chosen + chosen.T, positions)


def weighed(graph: Graph, source: Source) -> Graph:
    """The same links, without self-loops, each of weight 1/(1 + γ/HALF_WEIGHT), where γ is its ends' variogram."""
    receiver, sender = graph.matrix.nonzero()
    receiver, sender = receiver[receiver != sender], sender[receiver != sender]
    weights = 1 / (1 + source.variogram(receiver, sender) / HALF_WEIGHT)
    return replace(graph, matrix=sparse.csr_array((weights, (receiver, sender)), shape=graph.matrix.shape))


def places(graph: Graph) -> np.ndarray:
    """[nodes, 2], the positions from their centre, in lengths of the median link. Zeros if there are none."""
    if graph.positions is None:
        return np.zeros((graph.nodes, 2))
    lengths = np.linalg.norm(np.subtract(*graph.positions[np.array(graph.matrix.nonzero())]), axis=1)
    return (graph.positions - graph.positions.mean(0)) / (np.median(lengths[lengths > 0]) if lengths.any() else 1)
