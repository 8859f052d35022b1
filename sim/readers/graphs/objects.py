"""Converts graphs held in Python: networkx graphs, scipy sparse matrices, numpy arrays and data frames."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from scipy import sparse

from sim.errors import suggestion
from sim.graph import Graph
from sim.readers import earth
from sim.readers.files import MAX_NODES, quoted
from sim.readers.graphs.assembly import LinkList, from_links, from_matrix
from sim.readers.graphs.source import GraphSource

Attributes = Mapping[Any, Any]


class AttributedLink(NamedTuple):
    """A link as networkx holds it, between two node ids and with named attributes."""

    sender: Hashable
    receiver: Hashable
    attributes: Attributes
    directed: bool


def read_object(source: GraphSource) -> Graph:
    """Converts the object that the user gave from Python."""
    given = source.spec.object
    if isinstance(given, Graph):
        return from_matrix(source, given.labels, given.matrix, given.positions)
    if isinstance(given, nx.Graph):
        return from_networkx(source, given)
    matrix = given if sparse.issparse(given) else np.asarray(given)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise source.error(None, f"a matrix must be square, and this has shape {matrix.shape}")
    if matrix.dtype.kind not in "biuf":
        raise source.error(None, f"a matrix must hold real numbers, and this holds {matrix.dtype}")
    if matrix.shape[0] > MAX_NODES:
        raise source.error(None, f"it has {matrix.shape[0]:,} nodes; the limit is {MAX_NODES:,}")
    labels = [str(label) for label in getattr(given, "columns", range(matrix.shape[0]))]
    if hasattr(given, "columns") and (list(given.index) != list(given.columns) or len(set(labels)) < len(labels)):
        raise source.error(None, "a data frame needs the same distinct labels on its rows and its columns")
    return from_matrix(source, labels, matrix.astype(np.float64))


def from_networkx(source: GraphSource, graph: nx.Graph) -> Graph:
    """Converts a networkx graph. An edge (u, v) of a directed graph means that u sends and v hears."""
    links = [AttributedLink(u, v, attributes, graph.is_directed()) for u, v, attributes in graph.edges(data=True)]
    return from_attributes(source, graph.nodes, links)


def from_attributes(
    source: GraphSource,
    nodes: Mapping[Any, Attributes],
    links: Sequence[AttributedLink],
    labels: list[str] | None = None,
) -> Graph:
    """Builds a graph whose weights and positions are attributes. Without `labels`, a node's label is its id."""
    labels = labels or [str(node) for node in nodes]
    if len(set(labels)) < len(labels):
        raise source.error(None, "two nodes read the same as text, as 1 and '1' do; relabel one")
    directed = any(link.directed for link in links)
    if directed:
        ways_back = [link._replace(sender=link.receiver, receiver=link.sender) for link in links if not link.directed]
        links = [*links, *ways_back]
    index = {node: number for number, node in enumerate(nodes)}
    senders = np.array([index[link.sender] for link in links], int)
    receivers = np.array([index[link.receiver] for link in links], int)
    weights = _weights(source, links)
    return from_links(source, labels, LinkList(senders, receivers, weights, directed), _positions(nodes))


def _weights(source: GraphSource, links: Sequence[AttributedLink]) -> np.ndarray:
    """Returns the weights [links]. A link without `weight` weighs 1; any other attribute must be on every link."""
    examples = {name: value for link in links for name, value in link.attributes.items() if isinstance(name, str)}
    wanted = source.spec.weight or "weight"
    name = wanted if wanted in examples else next((name for name in examples if name.lower() == wanted.lower()), None)
    if name is None and source.named_weight:
        hint = suggestion(wanted, examples) if examples else "the links have none"
        raise source.error(None, f"no link has an attribute {quoted(wanted)}; {hint}")
    if name is None or source.unweighted:
        source.facts.append("weight: 1 for every link")
        numeric = [other for other, value in examples.items() if _as_float(value) is not None]
        if unused := [other for other in numeric if other not in ("id", "key")]:
            source.facts.append(f"numeric attributes ignored: {', '.join(unused[:20])} (choose one with weight:)")
        return np.ones(len(links))

    source.facts.append(f"weight: {quoted(name)}")
    weights = []
    for link in links:
        value = link.attributes.get(name, 1 if wanted == "weight" else None)
        weight = _as_float(value)
        if weight is None:
            fault = f"no {quoted(name)}" if value is None else f"{name} {quoted(value)}, which is not a number"
            raise source.error(None, f"the link from {quoted(link.sender)} to {quoted(link.receiver)} has {fault}")
        weights.append(weight)
    return np.array(weights)


def _as_float(value: Any) -> float | None:
    try:
        return None if isinstance(value, complex) else float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _positions(nodes: Mapping[Any, Attributes]) -> np.ndarray | None:
    """Returns the positions [nodes, 2], if every node has a position of the same kind."""
    attributes = [{str(name).lower(): value for name, value in node.items()} for node in nodes.values()]
    for names in (("latitude", "longitude"), ("lat", "lon"), ("pos",), ("x", "y")):
        try:
            values = np.array([[node[name] for name in names] for node in attributes], float).reshape(len(nodes), 2)
        except (KeyError, TypeError, ValueError):
            continue
        if len(nodes) and np.isfinite(values).all():
            return earth.projected(values) if names[0].startswith("lat") else values
    return None
