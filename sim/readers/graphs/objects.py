"""Converts graphs held in Python: networkx graphs, scipy sparse matrices, numpy arrays and data frames."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

from sim.errors import suggestion
from sim.graph import Graph
from sim.readers.files import MAX_NODES, quoted
from sim.readers.graphs.assembly import LinkList, from_links, from_matrix, placed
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
    if isinstance(given, nx.Graph):
        return from_networkx(source, given)
    if source.spec.label or source.spec.unit:
        raise source.error(None, "label: and unit: apply to a networkx graph, and not to a matrix")
    if isinstance(given, Graph):
        return replace(given, matrix=from_matrix(source, given.labels, given.matrix).matrix)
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
    return from_attributes(source, graph.nodes, links, graph.graph)


def from_attributes(
    source: GraphSource,
    nodes: Mapping[Any, Attributes],
    links: Sequence[AttributedLink],
    settings: Attributes,
    usual_labels: Sequence[str] = (),
) -> Graph:
    """Builds a graph whose labels, weights and positions are attributes. `settings` are the graph's own attributes.

    Without the key `label`, the nodes are named by the first of `usual_labels` that tells them apart, or by their ids.
    """
    labels = _labels(source, nodes, usual_labels)
    index = {node: number for number, node in enumerate(nodes)}
    senders = np.array([index[link.sender] for link in links], int)
    receivers = np.array([index[link.receiver] for link in links], int)
    one_way = np.array([link.directed for link in links], bool)
    listed = LinkList(senders, receivers, _weights(source, links), directed=False)
    graph = from_links(source, labels, listed.with_ways_back(~one_way) if one_way.any() else listed)
    unit = source.spec.unit or _unit_of_map(str(settings.get("crs", "")))
    return _with_positions(source, graph, nodes, unit)


def _labels(source: GraphSource, nodes: Mapping[Any, Attributes], usual: Sequence[str]) -> list[str]:
    """Returns each node's label: the attribute that the user chose, or one of the `usual`, or its id."""
    wanted = source.spec.label
    known = sorted({name for attributes in nodes.values() for name in attributes if isinstance(name, str)})
    if wanted and wanted not in (*known, "id"):
        raise source.error(None, f"no node has an attribute {quoted(wanted)}; {suggestion(wanted, [*known, 'id'])}")
    candidates = [wanted] if wanted else usual
    for name in candidates:
        if name not in known:
            continue
        labels = [str(attributes.get(name, "")).strip() for attributes in nodes.values()]
        faulty = (pd.Index(labels).duplicated() | (np.array(labels, object) == "")).nonzero()[0]
        if not len(faulty):
            source.facts.append(f"labels: {quoted(name)}")
            return labels
        if wanted:
            node = list(nodes)[faulty[0]]
            raise source.error(None, f"node {quoted(node)} has no {quoted(name)} of its own, so it cannot be the label")
    labels = [str(node) for node in nodes]
    if len(set(labels)) < len(labels):
        raise source.error(None, "two nodes read the same as text, as 1 and '1' do; relabel one")
    source.facts.append("labels: ids")
    return labels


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


def _with_positions(source: GraphSource, graph: Graph, nodes: Mapping[Any, Attributes], unit: str | None) -> Graph:
    """Gives the graph its positions, if every node has one of the same kind. `unit` is that of `pos`, `x` and `y`."""
    attributes = [{str(name).lower(): value for name, value in node.items()} for node in nodes.values()]
    for names in (("longitude", "latitude"), ("lon", "lat"), ("pos",), ("x", "y")):
        try:
            values = np.array([[node[name] for name in names] for node in attributes], float).reshape(len(nodes), 2)
        except (KeyError, TypeError, ValueError):
            continue
        if np.isfinite(values).all():
            if names[0].startswith("lon"):
                unit = "degrees"
            elif unit == "degrees" and (abs(values) > [360, 90]).any():
                raise source.error(None, "its positions are out of range for degrees; state their unit with unit:")
            source.facts.append(f"positions: {' and '.join(names)}, in {unit or 'no stated unit'}")
            return placed(graph, values, unit)
    return graph


def _unit_of_map(crs: str) -> str | None:
    """Returns the unit of a coordinate reference system, as OSMnx names one: WGS 84, or a UTM zone."""
    if re.search(r"epsg:4326|proj=longlat", crs, re.IGNORECASE):
        return "degrees"
    return "m" if re.search(r"epsg:32[67]\d\d|units=m\b", crs, re.IGNORECASE) else None
