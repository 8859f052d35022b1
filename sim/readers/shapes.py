"""Which kind of table a graph file is, when neither the scenario nor the file's ending says."""

from sim.readers.columns import DELIVERY, LATITUDE, LONGITUDE, TIME, find, is_number, is_word
from sim.readers.edges import named_ends, names_links
from sim.readers.matrix import is_labelled
from sim.readers.source import Source
from sim.scenario.graph import Format


def format_by_shape(source: Source) -> Format:
    head, width = source.table.head, source.table.width
    first, *below = head
    if named_ends(first):
        timed = find(first, TIME) is not None and find(first, DELIVERY) is not None
        return "trace" if timed and not source.spec.weight else "edges"
    if is_labelled(head) and all(not is_word(cell) for row in below for cell in row[1:]):
        return "matrix"
    if None not in (find(first, LATITUDE), find(first, LONGITUDE)) or _names_x_and_y(first, below):
        return "coordinates"
    if names_links(first) or width < 2 or (source.spec.weight and not source.unweighted):
        return "edges"
    header = not any(map(is_number, first)) if source.spec.header is None else source.spec.header
    rows = below if header else head
    if not rows or any(is_word(cell) for row in rows for cell in row[1:]):
        return "edges"
    if not first[0] or any(is_word(row[0]) for row in rows):  # labels, then numbers only
        square = len(rows) == width - 1 or (width > 50 and len(rows) > 50)
        return "matrix" if width > 3 and (square or (header and rows[0][0] in first)) else "edges"
    if any(is_number(cell) and not _value(cell).is_integer() for row in rows for cell in row[:2]):
        return "matrix"
    if width > 3:
        return "matrix" if not header or len(rows) == width or width > 50 else "edges"
    if len(rows) != width or any(len(row) != width for row in rows):
        return "edges"
    # Two or three rows of as many numbers. Nobody lists a link of weight zero, or one link twice, in so few.
    if len({frozenset(row[:2]) for row in rows}) < width or any(row[2:] in (["0"], ["0.0"]) for row in rows):
        return "matrix"
    reason = f"these {width} rows of {width} numbers may be a matrix or an edge list"
    raise source.error(source.table.first_line, f"{reason}; say which with format: matrix or format: edges")


def _names_x_and_y(first: list[str], below: list[list[str]]) -> bool:
    x, y = find(first, ["x"]), find(first, ["y"])
    if x is None or y is None or len(first) < 3 or any(map(is_number, first)):
        return False
    return all(len(row) > max(x, y) and is_number(row[x]) and is_number(row[y]) for row in below)


def _value(cell: str) -> float:
    return float(cell.replace(",", ".").replace("−", "-"))
