"""Builds a graph from a list of links, by the rules that every format shares."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from sim.graph import Graph
from sim.readers import earth
from sim.readers.files import quoted
from sim.readers.graph_spec import Merge
from sim.readers.graphs.source import GraphSource
from sim.readers.units import KILOMETRES


class LinkList(NamedTuple):
    """Links as a source lists them: node `receivers[k]` hears node `senders[k]` with `weights[k]`. All are [links].

    Unless they are `directed`, the sender hears the receiver too. `line(k)` finds link k in the file, for errors.
    """

    senders: np.ndarray
    receivers: np.ndarray
    weights: np.ndarray
    directed: bool
    line: Callable[[int], int | None] = lambda link: None

    def with_ways_back(self, two_way: np.ndarray) -> "LinkList":
        """Gives directed links, in which each of those that are `two_way` [links] also has its reverse."""
        listed = np.arange(len(two_way))
        back = np.flatnonzero(two_way & (self.senders != self.receivers))
        origin = np.concatenate([listed, back])
        return LinkList(
            senders=np.concatenate([self.senders, self.receivers[back]]),
            receivers=np.concatenate([self.receivers, self.senders[back]]),
            weights=self.weights[origin],
            directed=True,
            line=lambda link: self.line(int(origin[link])),
        )


def from_links(source: GraphSource, labels: Sequence[str], links: LinkList) -> Graph:
    """Builds the graph of some links. A link of weight zero is left out.

    A pair listed again with the same weight is one link, and with another weight an error. The key `parallel`
    merges their weights instead.
    """
    if not labels:
        raise source.error(None, "the graph has no nodes")
    if not np.isfinite(links.weights).all():
        link = int(np.isfinite(links.weights).argmin())
        reason = f"has weight {links.weights[link]}, which is not a finite number"
        raise source.error(links.line(link), f"{_describe(labels, links, link)} {reason}")
    if source.unweighted:
        links = links._replace(weights=(links.weights != 0).astype(np.float64))

    distinct, pair = _number_pairs(len(labels), links)
    if source.spec.parallel:
        links = links._replace(weights=_merged_weights(links.weights, pair, source.spec.parallel))
    _refuse_conflicts(source, labels, links, distinct[pair])
    kept = distinct[links.weights[distinct] != 0]
    if len(distinct) < len(links.weights):
        how = f" by their {source.spec.parallel}" if source.spec.parallel else ""
        source.facts.append(f"repeated links merged{how}: {len(links.weights) - len(distinct)}")
    if len(kept) < len(distinct):
        source.facts.append(f"links of weight zero left out: {len(distinct) - len(kept)}")

    places = (links.receivers[kept].astype(np.int32), links.senders[kept].astype(np.int32))
    matrix = sparse.csr_array((links.weights[kept], places), shape=(len(labels), len(labels)))
    if not links.directed:
        self_loops = sparse.diags_array(matrix.diagonal())
        matrix = matrix + (matrix.T - self_loops)
    return Graph(labels, matrix)


def from_matrix(source: GraphSource, labels: Sequence[str], matrix: np.ndarray | sparse.sparray) -> Graph:
    """Builds the graph in which node i hears node j with weight `matrix[i, j]`. Repeated entries add up."""
    source.refuse_named_weight("a matrix holds its own weights")
    entries = sparse.coo_array(matrix, dtype=np.float64, copy=True)
    entries.sum_duplicates()
    return from_links(source, labels, LinkList(entries.col, entries.row, entries.data, directed=True))


def placed(graph: Graph, coordinates: np.ndarray, unit: str | None) -> Graph:
    """Gives the graph its `coordinates` [nodes, 2]. In degrees they are longitude and latitude, and become km."""
    if unit == "degrees":
        return replace(graph, positions=earth.projected(coordinates[:, ::-1]), unit_km=1.0)
    return replace(graph, positions=coordinates, unit_km=KILOMETRES[unit] if unit else None)


def _number_pairs(nodes: int, links: LinkList) -> tuple[np.ndarray, np.ndarray]:
    """Numbers the pairs of nodes that are linked. Returns each pair's first link, and each link's pair."""
    rows = links.receivers if links.directed else np.maximum(links.senders, links.receivers)
    columns = links.senders if links.directed else np.minimum(links.senders, links.receivers)
    _, firsts, pair = np.unique(rows.astype(np.int64) * nodes + columns, return_index=True, return_inverse=True)
    return firsts, pair


def _merged_weights(weights: np.ndarray, pair: np.ndarray, how: Merge) -> np.ndarray:
    """Gives each link the sum, mean, min or max of its pair's weights. A zero is no link, and does not count."""
    merged = pd.Series(weights).replace(0, np.nan).groupby(pair).transform(how)
    return merged.fillna(0).to_numpy()


def _refuse_conflicts(source: GraphSource, labels: Sequence[str], links: LinkList, first: np.ndarray) -> None:
    """Checks that each link has the weight of the `first` [links] link between the same nodes."""
    conflicts = links.weights != links.weights[first]
    if not conflicts.any():
        return
    later = int(conflicts.argmax())
    earlier = int(first[later])
    line = links.line(earlier)
    where = f"on line {line}" if line else "elsewhere"
    reason = f"has conflicting weights: {links.weights[later]} here and {links.weights[earlier]} {where}"
    same_way = links.senders[earlier] == links.senders[later]
    fix = "keep one" if same_way else "if each direction has its own, set directed: true"
    merge = "or merge them with parallel: sum, mean, min or max"
    raise source.error(links.line(later), f"{_describe(labels, links, later)} {reason}; {fix}, {merge}")


def _describe(labels: Sequence[str], links: LinkList, link: int) -> str:
    return f"the link from {quoted(labels[links.senders[link]])} to {quoted(labels[links.receivers[link]])}"
