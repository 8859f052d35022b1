"""Builds a graph from a list of links, by the rules that every format shares."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sim.graph import Graph
from sim.readers.files import quoted
from sim.readers.graphs.source import GraphSource


class LinkList(NamedTuple):
    """Links as a source lists them: node `receivers[k]` hears node `senders[k]` with `weights[k]`. All are [links].

    Unless they are `directed`, the sender hears the receiver too. `line(k)` finds link k in the file, for errors.
    """

    senders: np.ndarray
    receivers: np.ndarray
    weights: np.ndarray
    directed: bool
    line: Callable[[int], int | None] = lambda link: None


def from_links(
    source: GraphSource, labels: Sequence[str], links: LinkList, positions: np.ndarray | None = None
) -> Graph:
    """Builds the graph of some links. A link of weight zero is left out.

    A pair listed again with the same weight is one link, and with another weight an error.
    """
    if not labels:
        raise source.error(None, "the graph has no nodes")
    if not np.isfinite(links.weights).all():
        link = int(np.isfinite(links.weights).argmin())
        reason = f"has weight {links.weights[link]}, which is not a finite number"
        raise source.error(links.line(link), f"{_describe(labels, links, link)} {reason}")
    if source.unweighted:
        links = links._replace(weights=(links.weights != 0).astype(np.float64))

    distinct = _distinct_links(source, labels, links)
    kept = distinct[links.weights[distinct] != 0]
    if len(distinct) < len(links.weights):
        source.facts.append(f"repeated links merged: {len(links.weights) - len(distinct)}")
    if len(kept) < len(distinct):
        source.facts.append(f"links of weight zero left out: {len(distinct) - len(kept)}")

    places = (links.receivers[kept].astype(np.int32), links.senders[kept].astype(np.int32))
    matrix = sparse.csr_array((links.weights[kept], places), shape=(len(labels), len(labels)))
    if not links.directed:
        self_loops = sparse.diags_array(matrix.diagonal())
        matrix = matrix + (matrix.T - self_loops)
    return Graph(labels, matrix, positions)


def from_matrix(
    source: GraphSource, labels: Sequence[str], matrix: np.ndarray | sparse.sparray, positions: np.ndarray | None = None
) -> Graph:
    """Builds the graph in which node i hears node j with weight `matrix[i, j]`. Repeated entries add up."""
    source.refuse_named_weight("a matrix holds its own weights")
    entries = sparse.coo_array(matrix, dtype=np.float64, copy=True)
    entries.sum_duplicates()
    return from_links(source, labels, LinkList(entries.col, entries.row, entries.data, directed=True), positions)


def _distinct_links(source: GraphSource, labels: Sequence[str], links: LinkList) -> np.ndarray:
    """Returns the index of each pair's first link, after checking that its later links have the same weight."""
    rows = links.receivers if links.directed else np.maximum(links.senders, links.receivers)
    columns = links.senders if links.directed else np.minimum(links.senders, links.receivers)
    _, firsts, pair = np.unique(rows.astype(np.int64) * len(labels) + columns, return_index=True, return_inverse=True)
    conflicts = links.weights != links.weights[firsts[pair]]
    if conflicts.any():
        later = int(conflicts.argmax())
        earlier = int(firsts[pair[later]])
        line = links.line(earlier)
        where = f"on line {line}" if line else "elsewhere"
        reason = f"has conflicting weights: {links.weights[later]} here and {links.weights[earlier]} {where}"
        same_way = links.senders[earlier] == links.senders[later]
        fix = "keep one" if same_way else "if each direction has its own, set directed: true"
        raise source.error(links.line(later), f"{_describe(labels, links, later)} {reason}; {fix}")
    return firsts


def _describe(labels: Sequence[str], links: LinkList, link: int) -> str:
    return f"the link from {quoted(labels[links.senders[link]])} to {quoted(labels[links.receivers[link]])}"
