"""The graph of a link trace."""

from sim.graph import Graph
from sim.readers.graphs.assembly import assemble
from sim.readers.graphs.source import Source
from sim.readers.traces import read_trace


def read_trace_graph(source: Source) -> Graph:
    """The directed links that ever delivered, each of weight 1."""
    source.refuse_named_weight("a trace's links all weigh 1, unless it is read with format: edges")
    trace = read_trace(source.path)
    heard = trace.delivery > 0
    source.facts.append(f"duration: {trace.time.max():g} s")
    return assemble(Source(source.spec), trace.labels, trace.sender[heard], trace.receiver[heard], None, directed=True)
