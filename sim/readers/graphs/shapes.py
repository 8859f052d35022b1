"""Which kind of table a graph file is, when neither the scenario nor the file's ending says."""

from sim.readers.graph_spec import Format
from sim.readers.graphs.edge_dicts import has_dicts
from sim.readers.graphs.edges import named_ends, names_links
from sim.readers.graphs.matrix import is_labelled
from sim.readers.graphs.source import Source
from sim.readers.tables.cells import as_number, is_fraction, is_number, is_word
from sim.readers.tables.columns import DELIVERY, LATITUDE, LONGITUDE, TIME, find_column

_WIDE = 50  # no edge list has so many columns of numbers


def format_by_shape(source: Source) -> Format:
    """A damaged matrix must still be taken for a matrix, and refused: nearly any table passes as an edge list."""
    head, width = source.table.head, source.table.width
    first, *below = head
    if named_ends(first):
        timed = find_column(first, TIME) is not None and find_column(first, DELIVERY) is not None
        return "trace" if timed and not source.spec.weight else "edges"
    if _labels_rows_and_columns(head):
        return "matrix"
    if None not in (find_column(first, LATITUDE), find_column(first, LONGITUDE)) or _names_x_and_y(first, below):
        return "coordinates"
    if names_links(first) or width < 2 or source.named_weight or has_dicts(source.data):
        return "edges"
    header = not any(map(is_number, first)) if source.spec.header is None else source.spec.header
    rows = below if header else head
    if not _mostly_numbers(rows, 1):
        return "edges"
    if not _mostly_numbers(rows, 0):
        square = width > 3 and len(rows) == width - 1
        return "matrix" if square or width > _WIDE or not first[0] else "edges"
    if width > 3:
        return "matrix" if not header or len(rows) == width or width > _WIDE else "edges"
    ends = [cell for row in rows for cell in row[:2]]
    if any(map(is_fraction, ends)) and len(rows) <= width + 1:
        return "matrix"
    if len(rows) != width or any(len(row) != width for row in rows) or any(map(is_word, ends)):
        return "edges"
    # Two or three rows of as many numbers. Nobody lists a link of weight zero, or one link twice, among so few.
    if len({frozenset(row[:2]) for row in rows}) < width or any(_is_zero(cell) for row in rows for cell in row[2:]):
        return "matrix"
    if not all(map(is_number, ends)):
        return "edges"
    reason = f"these {width} rows of {width} numbers may be a matrix or an edge list"
    raise source.error(source.table.first_line, f"{reason}; say which with format: matrix or format: edges")


def _labels_rows_and_columns(head: list[list[str]]) -> bool:
    """Words that head both a column and the first rows are a matrix's labels, even if the rest is out of shape."""
    first, *below = head
    if is_labelled(head):
        return _mostly_numbers(below, 2) or _mostly_numbers(below, 1)
    above, beside = [name.casefold() for name in first[1:3]], [row[0].casefold() for row in below[:2]]
    return len(above) == 2 and above == beside and all(map(is_word, above))


def _mostly_numbers(rows: list[list[str]], column: int) -> bool:
    return 2 * sum(column < len(row) and is_number(row[column]) for row in rows) > len(rows)


def _is_zero(cell: str) -> bool:
    return is_number(cell) and as_number(cell) == 0


def _names_x_and_y(first: list[str], below: list[list[str]]) -> bool:
    x, y = find_column(first, ["x"]), find_column(first, ["y"])
    if x is None or y is None or any(map(is_number, first)):
        return False
    if len(first) == 2:  # x,y above whole numbers also names the two ends of a link
        return any(is_fraction(cell) for row in below for cell in row)
    return _mostly_numbers(below, x) and _mostly_numbers(below, y)
