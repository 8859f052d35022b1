"""Graphs given from Python: a networkx graph, a scipy sparse matrix, a numpy array, or a Graph."""

from typing import Any

import numpy as np
from scipy import sparse

from sim.graph import Graph
from sim.readers.files import MAX_NODES
from sim.readers.graphs.assembly import from_matrix
from sim.readers.graphs.records import Link, Node, from_records
from sim.readers.graphs.source import Source


def read_object(source: Source) -> Graph:
    given = source.spec.object
    if isinstance(given, Graph):
        return from_matrix(source, given.labels, given.matrix, given.positions)
    if hasattr(given, "is_multigraph"):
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


def from_networkx(source: Source, graph: Any) -> Graph:
    """An edge (u, v) of a directed graph means that u sends and v hears."""
    nodes = [Node(*node) for node in graph.nodes(data=True)]
    directed = graph.is_directed()
    return from_records(source, nodes, [Link(u, v, directed, data) for u, v, data in graph.edges(data=True)])
