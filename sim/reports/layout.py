"""Places for the nodes of a graph that gives none."""

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

SPRING_NODES = 400
PIVOTS = 24


def layout(nodes: int, sender: np.ndarray, receiver: np.ndarray) -> np.ndarray:
    """Gives positions [nodes, 2]. Each connected component gets a square by its size, and the squares stand in rows."""
    links = sparse.csr_array((np.ones(len(sender)), (receiver, sender)), shape=(nodes, nodes))
    count, component = csgraph.connected_components(links, directed=False)
    order = np.argsort(component, kind="stable")
    sizes = np.bincount(component, minlength=count)
    links = (links + links.T)[order][:, order].astype(bool)
    starts = np.cumsum(sizes) - sizes
    positions = np.empty((nodes, 2))
    x = 0.0
    y = 0.0
    row = 0.0
    for group in np.argsort(-sizes, kind="stable"):
        span = slice(starts[group], starts[group] + sizes[group])
        side = sizes[group] ** 0.5
        if x + side > 1.3 * nodes**0.5:
            x = 0.0
            y = y - row
            row = 0.0
        places = _spread(links[span, span]) if sizes[group] > 3 else nx.rescale_layout(np.eye(3, 2)[: sizes[group]])
        positions[order[span]] = (places * 0.45 + [0.5, -0.5]) * side + [x, y]
        x = x + side
        row = max(row, side)
    return positions


def _spread(links: sparse.csr_array) -> np.ndarray:
    """Places a connected graph in [−1, 1]² by its distances from a few nodes, and then by springs if it is small."""
    nodes = links.shape[0]
    random = np.random.default_rng(0)
    pivots = random.choice(nodes, min(nodes, PIVOTS), replace=False)
    squared = csgraph.shortest_path(links, unweighted=True, indices=pivots).T ** 2
    centred = squared - squared.mean(0) - squared.mean(1, keepdims=True) + squared.mean()
    places = nx.rescale_layout(centred @ np.linalg.svd(centred.T @ centred)[0][:, :2])
    places += random.normal(0, 0.1 / nodes**0.5, places.shape)  # nodes at equal distances would coincide
    if nodes <= SPRING_NODES:
        springs = nx.spring_layout(nx.Graph(links), pos=dict(enumerate(places)), weight=None, iterations=100, seed=0)
        places = np.array([springs[node] for node in range(nodes)])
    return nx.rescale_layout(places)
