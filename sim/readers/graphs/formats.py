"""Tells the format of a graph's source from the scenario, the file's ending, or the first rows of its table."""

from sim.readers.files import ending
from sim.readers.graph_spec import Format
from sim.readers.graphs.edges import has_dicts, is_edge_header
from sim.readers.graphs.ends import named_ends, plainly_named_ends
from sim.readers.graphs.matrices import labels_both_ways
from sim.readers.graphs.source import GraphSource
from sim.readers.graphs.statements import konect_kind
from sim.readers.tables.axes import find_axes
from sim.readers.tables.cells import as_number, is_fraction, is_number, is_word
from sim.readers.tables.columns import DELIVERY, TIME, counts_up, find_column

ENDINGS = {
    "edges": (".edges", ".edgelist", ".el", ".ncol"),
    "mtx": (".mtx", ".mm"),
    "graphml": (".graphml", ".xml"),
    "gml": (".gml",),
    "trace": (".k7",),
    "npz": (".npz",),
}
_UNREAD = (".xlsx", ".xls", ".ods", ".json", ".gexf", ".net", ".dot", ".gv", ".mat", ".npy", ".pkl", ".pickle", ".zip")
_WIDEST_EDGE_LIST = 50  # in columns of numbers


def find_format(source: GraphSource) -> str:
    """Returns the format of the file, or `generator` or `object` where there is no file."""
    spec = source.spec
    if spec.file is None:
        return "object" if spec.in_memory else "generator"
    if spec.format:
        return spec.format
    suffix = ending(spec.file)
    if suffix in _UNREAD:
        raise source.error(None, f"{suffix} files are not read; save it as CSV, Matrix Market, GraphML or GML")
    named = next((name for name, endings in ENDINGS.items() if suffix in endings), None)
    if spec.radius or spec.neighbours:
        if named:
            raise source.error(None, f"radius and neighbours apply to a table of coordinates, not to format {named}")
        return "coordinates"
    if named:
        return named
    if source.text[:14].lower() == "%%matrixmarket":
        return "mtx"
    if spec.axes:
        return "coordinates"
    if spec.sender or has_dicts(source.text) or konect_kind(source.table):
        return "edges"
    return _format_by_header(source) or _format_by_shape(source)


def _format_by_header(source: GraphSource) -> Format | None:
    """Returns the format that the table's first row implies, if it implies one."""
    head = source.table.head
    first = head[0]
    if _has_matrix_labels(head) and not plainly_named_ends(first):
        return "matrix"
    if named_ends(first):
        timed = find_column(first, TIME) is not None and find_column(first, DELIVERY) is not None
        return "trace" if timed and not source.spec.weight else "edges"
    if _names_axes(head):
        return "coordinates"
    return "edges" if is_edge_header(first) else None


def _format_by_shape(source: GraphSource) -> Format:
    """Tells a matrix from an edge list by where the table has numbers.

    A damaged matrix must still be taken for a matrix, and refused, because nearly any table passes as an edge list.
    """
    table = source.table
    first = table.head[0]
    has_header = source.has_header()
    rows = table.head[1:] if has_header else table.head
    if table.width < 2 or source.named_weight or not _mostly_numbers(rows, 1):
        return "edges"
    if not has_header and _lists_positions(rows):
        return "coordinates"
    if table.width > _WIDEST_EDGE_LIST:
        return "matrix"
    if not _mostly_numbers(rows, 0):
        square_beside_labels = table.width > 3 and len(rows) == table.width - 1
        return "matrix" if square_beside_labels or not first[0] else "edges"
    if table.width > 3:
        return "matrix" if not has_header or len(rows) == table.width else "edges"
    return _format_of_narrow_numbers(source, rows)


def _format_of_narrow_numbers(source: GraphSource, rows: list[list[str]]) -> Format:
    """Tells a tiny matrix from an edge list, for two or three columns of numbers. In doubt, the user is asked."""
    width = source.table.width
    ends = [cell for row in rows for cell in row[:2]]
    if any(map(is_fraction, ends)) and len(rows) <= width + 1:
        return "matrix"
    if len(rows) != width or any(len(row) != width for row in rows) or any(map(is_word, ends)):
        return "edges"
    # Nobody lists one link twice, or a link of weight zero, among so few.
    repeats_a_link = len({frozenset(row[:2]) for row in rows}) < width
    if repeats_a_link or any(is_number(cell) and as_number(cell) == 0 for row in rows for cell in row[2:]):
        return "matrix"
    if not all(map(is_number, ends)):
        return "edges"
    reason = f"these {width} rows of {width} numbers may be a matrix or an edge list"
    raise source.table.header_error(f"{reason}; say which with format: matrix or format: edges")


def _has_matrix_labels(head: list[list[str]]) -> bool:
    """Tells whether the same labels head the first columns and the first rows, even if the rest is out of shape."""
    first, *below = head
    if labels_both_ways(head):
        return _mostly_numbers(below, 2) or _mostly_numbers(below, 1)
    column_labels = [name.casefold() for name in first[1:3]]
    row_labels = [row[0].casefold() for row in below[:2]]
    return len(column_labels) == 2 and column_labels == row_labels and all(map(is_word, column_labels))


def _lists_positions(rows: list[list[str]]) -> bool:
    """Tells whether bare rows look like the places of nodes: the first cells differ, and seldom come again."""
    width = len(rows[0])
    if not 2 <= width <= 4 or len(rows) == width or any(len(row) != width for row in rows):
        return False
    if len(rows) == width - 1 or (len(rows) == width + 1 and counts_up(rows[0])):
        return False  # a matrix, with labels before its rows or above its columns
    firsts, seconds = [row[0] for row in rows], [row[1] for row in rows]
    if len(set(firsts)) < len(rows) and not any(map(is_fraction, firsts)):
        return False
    if any(map(is_fraction, seconds)):
        return not any(map(is_fraction, firsts)) or 4 * len(set(firsts) & set(seconds)) < len(rows)
    return width == 3 and len(rows) > 3 and counts_up(firsts) and len(set(seconds) - set(firsts)) > 0.7 * len(rows)


def _names_axes(head: list[list[str]]) -> bool:
    first, *below = head
    axes = find_axes(first)
    if not axes or any(map(is_number, first)):
        return False
    x, y = axes[:2]
    if [name.lower() for name in first] == ["x", "y"]:  # x,y above whole numbers also names the two ends of a link
        return any(is_fraction(cell) for row in below for cell in row)
    return _mostly_numbers(below, x) and _mostly_numbers(below, y)


def _mostly_numbers(rows: list[list[str]], column: int) -> bool:
    return 2 * sum(column < len(row) and is_number(row[column]) for row in rows) > len(rows)
