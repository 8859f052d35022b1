"""Which buses hear each other."""

import numpy as np
from scipy import sparse

from sim.errors import InputError
from sim.graph import Graph
from sim.readers.graph_spec import GraphSpec
from sim.readers.graphs import read_graph
from sim.readers.power.cases import Case


def communication_graph(spec: GraphSpec | None, case: Case, seed: int) -> Graph:
    """By default the buses that a line joins. A bus that the user's graph leaves out hears nobody."""
    if spec is None:
        joined = case.laplacian(np.ones(len(case.ends))) < 0
        return Graph(case.labels, sparse.csr_array(joined, dtype=np.float64).sorted_indices())
    graph, numbers = read_graph(spec, seed), {label: bus for bus, label in enumerate(case.labels)}
    if strangers := [label for label in graph.labels if label not in numbers]:
        numbers = {str(bus): bus for bus in range(case.buses)}  # a generator or a bare matrix counts from 0
        if set(graph.labels) != numbers.keys():
            advice = f"name its nodes by bus number, or give it all {case.buses} buses, counted from 0"
            raise InputError(f"graph: its node '{strangers[0]}' is no bus of {case.name}; {advice}")
    bus, links = np.array([numbers[label] for label in graph.labels]), graph.matrix.tocoo()
    matrix = sparse.csr_array((links.data, (bus[links.row], bus[links.col])), shape=(case.buses,) * 2)
    placed = graph.positions if graph.nodes == case.buses else None
    return Graph(case.labels, matrix.sorted_indices(), None if placed is None else placed[np.argsort(bus)])
