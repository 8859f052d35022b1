"""Reads an adjacency matrix from a table. Entry (i, j) is the weight with which node i hears node j."""

from sim.graph import Graph
from sim.readers.files import quoted
from sim.readers.graphs.assembly import from_matrix
from sim.readers.graphs.source import GraphSource
from sim.readers.tables.cells import is_fraction, is_number, is_word
from sim.readers.tables.columns import counts_up
from sim.readers.tables.table import Table


def read_matrix_table(source: GraphSource) -> Graph:
    """Reads a table whose labels stand above the columns, before the rows, in both places or in neither."""
    table = source.table
    first = table.head[0]
    both_ways = labels_both_ways(table.head)
    has_header = source.spec.header
    if has_header is None:
        has_header = both_ways or (not first[0] and _are_labels(first[1:])) or _are_words(first[1:] or first)
    names = table.take_header() if has_header else []
    labels: list[str] = []
    if (has_header and (both_ways or not first[0])) or _are_words([row[0] for row in table.head]):
        nodes, labels, matrix = table.read([0], range(1, table.width))
        names = names[1:]
    else:
        matrix = table.read([], range(table.width)).numbers
        if source.spec.header is None and not has_header and len(matrix) == table.width + 1 and counts_up(first):
            names = first  # only the extra row shows that these numbers are a header
            matrix = matrix[1:]

    rows, columns = matrix.shape
    if rows != columns:
        reason = f"a matrix must be square, and this has {rows} rows of {columns} numbers"
        raise table.header_error(f"{reason}; if it is an edge list, set format: edges")
    if len(set(names)) < len(names) or "" in names:
        raise table.header_error("every column needs a label of its own")
    if labels:
        table.refuse_repeats(nodes[:, 0], labels, 0)
    if labels and names:
        matrix = matrix[:, _column_order(table, labels, names)]
    source.facts.append(f"labels: {'from the file' if labels or names else 'row numbers, from 0'}")
    return from_matrix(source, labels or names or [str(node) for node in range(rows)], matrix)


def labels_both_ways(head: list[list[str]]) -> bool:
    """Tells whether the first column repeats the first row, corner aside, as far as a table's first rows show."""
    (corner, *column_labels), *below = head
    if corner and (not is_word(corner) or len(column_labels) < 2):
        return False
    row_labels = {row[0] for row in below}
    enough_rows = len(row_labels) == len(below) >= min(len(column_labels), 50)
    return enough_rows and _are_labels(column_labels) and row_labels <= set(column_labels)


def _are_labels(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) and not any(map(is_fraction, cells))


def _are_words(cells: list[str]) -> bool:
    return any(map(is_word, cells)) and not any(map(is_number, cells))


def _column_order(table: Table, row_labels: list[str], column_labels: list[str]) -> list[int]:
    """Returns the column that has each row's label. Letter case counts only if it tells two rows apart."""
    case_counts = len(set(map(str.casefold, row_labels))) < len(row_labels)
    key = str if case_counts else str.casefold
    column_of = {key(label): column for column, label in enumerate(column_labels)}
    for row, label in enumerate(row_labels):
        if key(label) not in column_of:
            raise table.error(row, 0, f"no column is labelled {quoted(label)}, as this row is")
    return [column_of[key(label)] for label in row_labels]
