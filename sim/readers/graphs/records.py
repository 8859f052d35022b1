"""Nodes and links with named attributes, as GML, GraphML and networkx hold them."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sim.errors import suggestion
from sim.graph import Graph
from sim.readers import earth
from sim.readers.files import quoted
from sim.readers.graphs.assembly import assemble
from sim.readers.graphs.source import Source


class Node(NamedTuple):
    id: Hashable
    attributes: Mapping[Any, Any]
    line: int | None = None


class Link(NamedTuple):
    sender: Hashable
    receiver: Hashable
    directed: bool
    attributes: Mapping[Any, Any]
    line: int | None = None


def from_records(
    source: Source, nodes: Sequence[Node], links: Sequence[Link], labels: list[str] | None = None
) -> Graph:
    """Nodes keep their order, and are labelled by their ids unless `labels` are given."""
    index: dict[Hashable, int] = {}
    for node in nodes:
        if node.id in index:
            raise source.error(node.line, f"node {quoted(node.id)} is declared twice")
        index[node.id] = len(index)
    labels = labels or [str(node.id) for node in nodes]
    if len(set(labels)) < len(labels):
        raise source.error(None, "two nodes read the same as text, as 1 and '1' do; relabel one")
    directed = any(link.directed for link in links)
    if directed:
        links = [*links, *(Link(link.receiver, link.sender, *link[2:]) for link in links if not link.directed)]
    for link in links:
        for end in link[:2]:
            if end not in index:
                raise source.error(link.line, f"a link ends at {quoted(end)}, which is not a node")
    senders, receivers = np.array([(index[link.sender], index[link.receiver]) for link in links], int).reshape(-1, 2).T
    weights, positions = _weights(source, links), _positions(nodes)
    return assemble(
        source,
        labels,
        senders,
        receivers,
        weights,
        directed=directed,
        line=lambda k: links[k].line,
        positions=positions,
    )


def _weights(source: Source, links: Sequence[Link]) -> np.ndarray | None:
    """[links]. A link without `weight` weighs 1, as in networkx; an attribute that the user names must be on all."""
    examples = {name: value for link in links for name, value in link.attributes.items() if isinstance(name, str)}
    wanted = source.spec.weight or "weight"
    name = wanted if wanted in examples else next((n for n in examples if n.lower() == wanted.lower()), None)
    if name is None or source.unweighted:
        if source.named_weight:
            hint = suggestion(wanted, examples) if examples else "the links have none"
            raise source.error(None, f"no link has an attribute {quoted(wanted)}; {hint}")
        source.facts.append("weight: 1 for every link")
        if unused := [n for n, value in examples.items() if n not in ("id", "key") and _number(value) is not None]:
            source.facts.append(f"numeric attributes ignored: {', '.join(unused[:20])} (choose one with weight:)")
        return None
    source.facts.append(f"weight: {quoted(name)}")
    weights = []
    for link in links:
        value = link.attributes.get(name, None if wanted != "weight" else 1)
        if (weight := _number(value)) is None:
            fault = f"no {quoted(name)}" if value is None else f"{name} {quoted(value)}, which is not a number"
            raise source.error(link.line, f"the link from {quoted(link.sender)} to {quoted(link.receiver)} has {fault}")
        weights.append(weight)
    return np.array(weights)


def _number(value: Any) -> float | None:
    try:
        return None if isinstance(value, complex) else float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _positions(nodes: Sequence[Node]) -> np.ndarray | None:
    """[nodes, 2], if every node has a position of one kind."""
    attributes = [{str(name).lower(): value for name, value in node.attributes.items()} for node in nodes]
    for names in (("latitude", "longitude"), ("lat", "lon"), ("pos",), ("x", "y")):
        try:
            values = np.array([[each[name] for name in names] for each in attributes], float).reshape(len(nodes), 2)
        except (KeyError, TypeError, ValueError):
            continue
        if len(nodes) and np.isfinite(values).all():
            return earth.projected(values) if names[0].startswith("lat") else values
    return None
