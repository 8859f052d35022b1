"""A graph in words, and as a drawing."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import sparse
from scipy.sparse import csgraph

from sim.graph import Graph
from sim.reports.canvas import BLUE, GREY, canvas, draw_lines, draw_nodes
from sim.reports.layout import layout
from sim.reports.style import make_text_literal

LABELLED_NODES = 70
ARROWS = 600
DRAWN_LINKS = 200_000


def describe(graph: Graph) -> Iterator[tuple[str, str]]:
    """Gives the facts by which a user can tell whether a graph was read as meant, each as a label and a text."""
    entries = graph.matrix.tocoo()
    between = entries.row != entries.col
    heard = np.bincount(entries.row[between], minlength=graph.nodes)
    sizes = np.bincount(csgraph.connected_components(abs(graph.matrix), directed=False)[1])
    labels = ", ".join(map(repr, graph.labels[:5]))
    yield "nodes", f"{graph.nodes:,}: {labels}{', ...' if graph.nodes > 5 else ''}"
    yield "links", f"{graph.links:,}, {'directed' if graph.directed else 'undirected'}"
    yield "self-loops", f"{np.count_nonzero(~between):,}"
    if entries.nnz:
        yield "weights", f"from {entries.data.min():g} to {entries.data.max():g}"
    yield "neighbours heard", f"from {heard.min():,} to {heard.max():,}, mean {heard.mean():.3g}"
    yield "components", f"{len(sizes):,}, the largest of {sizes.max():,} nodes"
    yield "isolated nodes", f"{np.count_nonzero(sizes == 1):,}"
    yield "positions", "none" if graph.positions is None else "given"


def draw_graph(graph: Graph, title: str) -> Figure:
    links = (graph.matrix if graph.directed else sparse.triu(graph.matrix)).tocoo()
    positions = layout(graph.nodes, links.col, links.row) if graph.positions is None else graph.positions
    drawn = np.flatnonzero(links.row != links.col)
    if len(drawn) > DRAWN_LINKS:
        drawn = np.random.default_rng(0).choice(drawn, DRAWN_LINKS, False)
        title = f"{title} ({DRAWN_LINKS:,} links drawn)"
    sender, receiver = positions[links.col[drawn]], positions[links.row[drawn]]
    figure, (axes,) = canvas(size=(8, 7))
    if graph.directed and len(drawn) <= ARROWS:
        arrows = (*sender.T, *(0.97 * (receiver - sender)).T)
        axes.quiver(
            *arrows, color=GREY, angles="xy", scale_units="xy", scale=1, width=0.0012, headwidth=8, headlength=10
        )
    else:
        draw_lines(axes, np.stack([sender, receiver], 1), graph.nodes, color=GREY)
    draw_nodes(axes, positions, BLUE, size=3)
    draw_labels(axes, positions, graph.labels)
    axes.set_title(title)
    axes.set_aspect("equal")
    axes.set_axis_off()
    make_text_literal(figure)
    return figure


def numbered_ends(links: pd.DataFrame, labels: pd.Index) -> np.ndarray:
    """Gives the node numbers [links, 2] of the `sender` and the `receiver` that each row names by label."""
    return np.stack([labels.get_indexer(pd.Index(links[end])) for end in ("sender", "receiver")], 1)


def draw_labels(axes: Axes, positions: np.ndarray, labels: Sequence[str], gap: float = 4) -> None:
    """Labels the nodes if they are few, so many points to the right of each and above it."""
    if len(labels) <= LABELLED_NODES:
        for position, label in zip(positions, labels, strict=True):
            axes.annotate(label[:20], position, (gap, gap), textcoords="offset points", fontsize=8, zorder=4)
