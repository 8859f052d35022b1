"""Adjacency matrices as tables: row i, column j is the weight with which i hears j."""

from sim.graph import Graph
from sim.readers.files import quoted
from sim.readers.graphs.assembly import from_matrix
from sim.readers.graphs.source import Source
from sim.readers.tables.cells import is_fraction, is_number, is_word
from sim.readers.tables.columns import counts_up


def read_matrix(source: Source) -> Graph:
    """Labels may stand above the columns, before the rows, in both places or in neither."""
    table = source.table
    first = table.head[0]
    both = is_labelled(table.head)
    header = source.spec.header
    if header is None:
        header = both or (not first[0] and _are_labels(first[1:])) or _are_words(first[1:] or first)
    names = table.take_header() if header else []
    beside = (header and (both or not first[0])) or _are_words([row[0] for row in table.head])
    nodes, labels, matrix = table.read([0] if beside else [], range(beside, table.width))
    if source.spec.header is None and not header and not beside and len(matrix) == table.width + 1 and counts_up(first):
        names, matrix = first, matrix[1:]
    rows, columns = matrix.shape
    if rows != columns:
        reason = f"a matrix must be square, and this has {rows} rows of {columns} numbers"
        raise source.error(table.first_line, f"{reason}; if it is an edge list, set format: edges")
    names = names[beside:]
    if len(set(names)) < len(names) or "" in names:
        raise source.error(table.first_line, "every column needs a label of its own")
    if beside:
        table.refuse_repeats(nodes[:, 0], labels, 0)
    if beside and names:
        spelled = str.casefold if len(set(map(str.casefold, labels))) == rows else str  # headers get capitalised
        column = {spelled(name): index for index, name in enumerate(names)}
        for row, label in enumerate(labels):
            if spelled(label) not in column:
                raise table.error(row, 0, f"no column is labelled {quoted(label)}, as this row is")
        matrix = matrix[:, [column[spelled(label)] for label in labels]]
    source.facts.append(f"labels: {'from the file' if labels or names else 'row numbers, from 0'}")
    return from_matrix(source, labels or names or [str(node) for node in range(rows)], matrix)


def is_labelled(head: list[list[str]]) -> bool:
    """Whether the first column repeats the first row, corner aside, as far as a table's first rows show."""
    (corner, *above), *below = head
    beside = {row[0] for row in below}
    if (corner and (not is_word(corner) or len(above) < 2)) or not _are_labels(above):
        return False
    return len(beside) == len(below) >= min(len(above), 50) and beside <= set(above)


def _are_labels(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) and not any(map(is_fraction, cells))


def _are_words(cells: list[str]) -> bool:
    return any(map(is_word, cells)) and not any(map(is_number, cells))
