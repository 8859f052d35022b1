"""Reads the graph that a scenario names: a file, a networkx generator or a Python object."""

from collections.abc import Callable

from sim.graph import Graph
from sim.readers.graph_spec import GraphSpec
from sim.readers.graphs.coordinates import read_coordinates
from sim.readers.graphs.edges import read_edges, read_traced_links
from sim.readers.graphs.formats import find_format
from sim.readers.graphs.generators import generate
from sim.readers.graphs.markup import read_gml, read_graphml
from sim.readers.graphs.matrices import read_matrix_table
from sim.readers.graphs.matrix_market import read_matrix_market
from sim.readers.graphs.npz import read_npz, write_graph
from sim.readers.graphs.objects import read_object
from sim.readers.graphs.source import GraphSource
from sim.readers.notes import counted, note

__all__ = ["read_described", "read_graph", "write_graph"]

READERS: dict[str, Callable[[GraphSource], Graph]] = {
    "edges": read_edges,
    "matrix": read_matrix_table,
    "mtx": read_matrix_market,
    "graphml": read_graphml,
    "gml": read_gml,
    "coordinates": read_coordinates,
    "trace": read_traced_links,
    "npz": read_npz,
    "generator": generate,
    "object": read_object,
}
_ATTRIBUTED = ("graphml", "gml", "generator", "object")
KEYS = {
    "sender": ("edges",),
    "parallel": ("edges", *_ATTRIBUTED),
    "label": ("coordinates", *_ATTRIBUTED),
    "time_format": ("trace",),
    "axes": ("coordinates",),
    "unit": ("coordinates", *_ATTRIBUTED),
}
"""The keys that only some formats take."""


def read_graph(spec: GraphSpec, seed: int = 0) -> Graph:
    """Returns the graph that `spec` names. `seed` is for a generator whose arguments give none."""
    return read_described(spec, seed)[0]


def read_described(spec: GraphSpec, seed: int = 0) -> tuple[Graph, list[str]]:
    """Returns the graph, and short facts on how its source was understood, such as `separator: semicolons`."""
    source = GraphSource(spec, seed)
    name = find_format(source)
    for key, formats in KEYS.items():
        if getattr(spec, key) is not None and name not in formats:
            raise source.error(None, f"{key}: does not apply to format {name}")
    graph = READERS[name](source)
    if spec.unit and graph.positions is None:
        raise source.error(None, "unit: does not apply, since not every node has a position")
    if spec.directed is False and name != "edges" and graph.directed:
        raise source.error(None, "its links state their direction, and some run one way only; drop directed: false")
    facts = [f"format: {name}", *source.facts]
    if spec.file is not None:
        links = counted(graph.links, "directed link" if graph.directed else "undirected link")
        note(spec.file, [f"{counted(graph.nodes, 'node')}, {links}", *facts])
    return graph, facts
