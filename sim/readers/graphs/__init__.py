"""Reading a graph from whatever the scenario names."""

from importlib import import_module

from sim.graph import Graph
from sim.readers.files import ending
from sim.readers.graph_spec import GraphSpec
from sim.readers.graphs.saved import write_graph
from sim.readers.graphs.shapes import format_by_shape
from sim.readers.graphs.source import Source

__all__ = ["read_described", "read_graph", "write_graph"]

# format: (module, reader, the file endings that imply it). Imported on use, because networkx is slow to load.
FORMATS = {
    "edges": ("edges", "read_edges", (".edges", ".edgelist", ".el", ".ncol")),
    "matrix": ("matrix", "read_matrix", ()),
    "mtx": ("market", "read_market", (".mtx", ".mm")),
    "graphml": ("graphml", "read_graphml", (".graphml", ".xml")),
    "gml": ("gml", "read_gml", (".gml",)),
    "coordinates": ("coordinates", "read_coordinates", ()),
    "trace": ("traced", "read_trace_graph", (".k7",)),
    "npz": ("saved", "read_saved", (".npz",)),
    "generator": ("generators", "generate", ()),
    "object": ("objects", "read_object", ()),
}
_UNREAD = (".xlsx", ".xls", ".ods", ".json", ".gexf", ".net", ".dot", ".gv", ".mat", ".npy", ".pkl", ".pickle", ".zip")


def read_graph(spec: GraphSpec, seed: int = 0) -> Graph:
    """The graph that `spec` names. `seed` is for a generator whose arguments give none."""
    return read_described(spec, seed)[0]


def read_described(spec: GraphSpec, seed: int = 0) -> tuple[Graph, list[str]]:
    """The graph, and short facts on how its source was understood, such as `separator: semicolons`."""
    source = Source(spec, seed)
    name = _format(source)
    module, reader, _ = FORMATS[name]
    graph: Graph = getattr(import_module(f"{__name__}.{module}"), reader)(source)
    if spec.directed is False and name != "edges" and graph.directed:
        raise source.error(None, "its links state their direction, and some run one way only; drop directed: false")
    return graph, [f"format: {name}", *source.facts]


def _format(source: Source) -> str:
    spec = source.spec
    if spec.file is None:
        return "object" if spec.in_memory else "generator"
    if spec.format:
        return spec.format
    suffix = ending(spec.file)
    if suffix in _UNREAD:
        raise source.error(None, f"{suffix} files are not read; save it as CSV, Matrix Market, GraphML or GML")
    named = next((name for name, (_, _, endings) in FORMATS.items() if suffix in endings), None)
    if spec.radius or spec.neighbours:
        if named:
            raise source.error(None, f"radius and neighbours apply to a table of coordinates, not to format {named}")
        return "coordinates"
    if named:
        return named
    return "mtx" if source.data[:14].lower() == b"%%matrixmarket" else format_by_shape(source)
