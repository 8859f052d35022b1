"""Reads a signal on a graph: a header, then a row for each node with its label and its features."""

from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

import numpy as np
from scipy import sparse

from sim.graph import Graph
from sim.readers.files import error, quoted, read_utf8
from sim.readers.notes import counted, note
from sim.readers.tables.cells import is_number, is_word
from sim.readers.tables.columns import NODE, counts_up, find_column
from sim.readers.tables.markers import suspected_markers
from sim.readers.tables.summaries import names_a_summary
from sim.readers.tables.table import Table

_LEAST_SUMMED = 3


def read_signal(
    path: Path, graph: Graph, no_data: float | Sequence[float] | None = None
) -> tuple[Graph, np.ndarray, list[str]]:
    """Returns the graph, the signal [nodes, features] in the graph's node order, and the names of the features.

    Nodes found only in the file join the end of the graph, isolated. They have no position, so the graph loses its own.
    A row such as `Total` is left out, unless the graph has a node of that name.
    A signal has no gaps, so the numbers `no_data` are refused. By default those are what looks like a gap's marker.
    """
    table = Table(path, read_utf8(path))
    names = _take_header(table, graph)
    column = _label_column(table)
    features = [other for other in range(table.width) if other != column and (other > 0 or names[0])]
    if not features:
        raise table.header_error("there is no column of values beside the node labels")
    nodes, labels, numbers = table.read([column], features)
    table.refuse_repeats(nodes[:, 0], labels, column)

    known = set(graph.labels)
    extra = [label for label in labels if label not in known]
    row_of = {label: row for row, label in enumerate(labels)}
    if missing := [label for label in graph.labels if label not in row_of]:
        raise error(path, None, _describe_missing(missing, extra))
    extremes = {"min": numbers.min(axis=0), "max": numbers.max(axis=0)}  # Max may also be somebody's name

    def is_summary(label: str) -> bool:
        return names_a_summary(label) or np.array_equal(numbers[row_of[label]], extremes.get(label.lower(), []))

    summaries = list(filter(is_summary, extra))
    extra = [label for label in extra if label not in summaries]
    if extra and extra[-1] == labels[-1] and _sums_the_others(numbers):
        reason = f"{quoted(labels[-1])} is not in the graph, and its values are the sums of the rows above"
        raise table.error(len(labels) - 1, column, f"{reason}; delete a total, or list a node in the graph")
    if extra:
        graph = _with_isolated(graph, extra)
    values = numbers[[row_of[label] for label in graph.labels]]
    for index, feature in enumerate(features):  # each feature has a range of its own
        markers = suspected_markers(values[:, index]) if no_data is None else no_data
        fix = "a signal needs a value at every node, so fill it in, or set no_data: [] if it was measured"
        table.refuse_numbers(np.isin(numbers[:, [index]], markers), [feature], f"{{}} seems to mark a gap; {fix}")
    titles = ", ".join(map(table.title, features[:8]))
    facts = [
        f"{counted(graph.nodes, 'node')}, {counted(len(features), 'feature')}: {titles}",
        f"labels: {table.title(column)}",
        f"values: from {values.min():g} to {values.max():g}",
    ]
    if summaries:
        facts.append(f"summary rows left out: {len(summaries):,}, such as {quoted(summaries[0])}")
    if extra:
        facts.append(f"added as isolated nodes: {len(extra):,}, such as {quoted(extra[0])}")
    note(path, [*facts, *table.describe()])
    return graph, values, [names[feature] for feature in features]


def _sums_the_others(numbers: np.ndarray) -> bool:
    """Tells whether the last row of `numbers` [rows, features] is the sum of several above it."""
    above, last = numbers[:-1], numbers[-1]
    if above.any(axis=1).sum() < _LEAST_SUMMED or not last.any():
        return False
    return np.allclose(above.sum(axis=0), last, rtol=1e-4, atol=0)


def _take_header(table: Table, graph: Graph) -> list[str]:
    """Returns the names of the columns, and refuses a first row that looks like a node's."""
    label, *features = table.head[0]
    if not features:
        raise table.header_error("a signal needs a column of node labels, then a column per feature")
    titled = not label or find_column([label], NODE) == 0 or (counts_up(features) and not is_number(label))
    if all(map(is_number, features)) and (label in graph.labels or not titled):
        raise table.header_error("the header is missing; add a first line such as node,value")
    return table.take_header()


def _label_column(table: Table) -> int:
    """Returns the column of labels: the first, unless it holds numbers and another is called `node` or the like."""
    named = find_column(table.names, NODE)
    return 0 if named is None or any(is_word(row[0]) for row in table.head) else named


def _describe_missing(missing: list[str], extra: list[str]) -> str:
    """Says which nodes have no row, and points to an `extra` label of the file that may be a misspelling."""
    reason = f"no row for the graph's node {quoted(missing[0])}"
    if len(missing) > 1:
        reason += f" and {len(missing) - 1} more"
    if normalize("NFC", missing[0]) in (normalize("NFC", label) for label in extra):
        return f"{reason}; the file composes its accents in another way than {missing[0]!a}"
    if extra:
        return f"{reason}; the file has {quoted(extra[0])}, which the graph lacks (labels must match as text)"
    return reason


def _with_isolated(graph: Graph, labels: list[str]) -> Graph:
    nodes = graph.nodes + len(labels)
    matrix = sparse.csr_array(graph.matrix, copy=True)
    matrix.resize((nodes, nodes))
    return Graph([*graph.labels, *labels], matrix)
