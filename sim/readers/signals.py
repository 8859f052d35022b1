"""A signal on a graph: a header, then a row per node with its label and its features."""

from pathlib import Path
from unicodedata import normalize

import numpy as np
from scipy import sparse

from sim.graph import Graph
from sim.readers.files import error, quoted, read_utf8
from sim.readers.tables.columns import NODE, counts, find, is_number, is_word
from sim.readers.tables.table import Table


def read_signal(path: Path, graph: Graph) -> tuple[Graph, np.ndarray, list[str]]:
    """(graph, values [nodes, features] in the graph's node order, the features' names).

    Nodes found only in the file join the end of the graph, isolated. They have no position, so the graph loses its own.
    """
    table = Table(path, read_utf8(path))
    index = {label: node for node, label in enumerate(graph.labels)}
    first = table.head[0]
    if len(first) < 2:
        raise error(path, table.first_line, "a signal needs a column of node labels, then a column per feature")
    titled = not first[0] or find(first[:1], NODE) == 0 or (counts(first[1:]) and not is_number(first[0]))
    if all(map(is_number, first[1:])) and (first[0] in index or not titled):
        raise error(path, table.first_line, "the header is missing; add a first line such as node,value")
    names = table.take_header()
    column = _label_column(table)
    features = [c for c in range(table.width) if c != column and (c > 0 or names[0])]
    if not features:
        raise error(path, table.first_line, "there is no column of values beside the node labels")
    nodes, labels, numbers = table.read([column], features)
    table.refuse_repeats(nodes[:, 0], labels, column)

    extra = [label for label in labels if label not in index]
    if len(labels) - len(extra) < graph.nodes:
        present = set(labels)
        missing = [label for label in graph.labels if label not in present]
        more = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
        hint = f"; the file has {quoted(extra[0])}, which the graph lacks (labels must match as text)" if extra else ""
        if normalize("NFC", missing[0]) in (normalize("NFC", label) for label in extra):
            hint = f"; the file composes its accents in another way than {missing[0]!a}"
        raise error(path, None, f"no row for the graph's node {quoted(missing[0])}{more}{hint}")
    index.update((label, node) for node, label in enumerate(extra, graph.nodes))
    values = np.empty(numbers.shape)
    values[[index[label] for label in labels]] = numbers
    return _with_isolated(graph, extra), values, [names[c] for c in features]


def _label_column(table: Table) -> int:
    """The first column, unless it holds numbers and another is called `node` or the like."""
    named = find(table.names, NODE)
    return 0 if named is None or any(is_word(row[0]) for row in table.head) else named


def _with_isolated(graph: Graph, labels: list[str]) -> Graph:
    if not labels:
        return graph
    matrix = sparse.csr_array(graph.matrix, copy=True)
    matrix.resize((graph.nodes + len(labels),) * 2)
    return Graph([*graph.labels, *labels], matrix)
