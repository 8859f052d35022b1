"""Reads a Matrix Market file. Entry (i, j) is the weight with which node i hears node j."""

import io
import re

from scipy.io import mminfo, mmread

from sim.graph import Graph
from sim.readers.files import MAX_NODES, quoted
from sim.readers.graphs.assembly import from_matrix
from sim.readers.graphs.source import GraphSource

_BANNER = re.compile(
    r"\s*%%?MatrixMarket[ \t]+matrix[ \t]+(coordinate|array)[ \t]+(real|double|integer|pattern)[ \t]+"
    r"(general|symmetric|skew-symmetric|hermitian)",
    re.IGNORECASE,
)
_INDEX = r"[0-9]++"
_VALUE = r"-?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
_PATTERNS = {"rows": _INDEX, "columns": _INDEX, "entries": _INDEX, "row": _INDEX, "column": _INDEX, "value": _VALUE}


def read_matrix_market(source: GraphSource) -> Graph:
    """Reads a Matrix Market file. Labels count from 1, and repeated entries add up."""
    banner = _BANNER.match(source.text)
    if not banner:
        raise source.error(1, "expected a banner such as '%%MatrixMarket matrix coordinate real general' (not complex)")
    storage, field, symmetry = (word.lower() for word in banner.groups())
    source.facts.append(f"stored as: {storage}, {field}, {symmetry}")

    # scipy refuses comments among the entries and a leading plus, and crashes if no line break follows a last space.
    body = re.sub(r"(?<!\S)(?:[%#].*|\+(?=[\d.]))", "", source.text) + "\n"
    size_line, entries = _check_lines(source, body, storage, field)
    field = "pattern" if field == "pattern" else "real"  # in a field of integers, scipy would read 1e3 as 1
    data = f"%%MatrixMarket matrix {storage} {field} {symmetry}\n{body}".encode()
    try:
        _check_size(source, mminfo(io.BytesIO(data)), size_line, entries)
        matrix = mmread(io.BytesIO(data), spmatrix=False)
    except (ValueError, OverflowError) as cause:
        place = re.match(r"Line (\d+): (.*)", str(cause))
        if place:
            raise source.error(int(place[1]) - 1, place[2].lower()) from cause  # our banner added a line
        raise source.error(None, f"not a Matrix Market file: {cause}") from cause
    return from_matrix(source, [str(node + 1) for node in range(matrix.shape[0])], matrix)


def _check_lines(source: GraphSource, body: str, storage: str, field: str) -> tuple[int, int]:
    """Returns the line that gives the size, and the number of entries below it, after checking the form of each.

    scipy reads the start of a number and ignores the rest of its line, so that `0,5` would be 0.
    """
    if storage == "array":
        size_form = ["rows", "columns"]
        entry_form = ["value"]
    else:
        size_form = ["rows", "columns", "entries"]
        entry_form = ["row", "column"] if field == "pattern" else ["row", "column", "value"]
    lines = ((number, line) for number, line in enumerate(io.StringIO(body), 1) if not line.isspace())
    size_line, line = next(lines, (1, ""))
    if not _line_pattern(size_form).fullmatch(line):
        raise source.error(size_line, f"expected the numbers of {', '.join(size_form)}")
    entry = _line_pattern(entry_form)
    entries = 0
    for number, line in lines:
        if not entry.fullmatch(line):
            reason = f"expected {', '.join(entry_form)} as plain numbers, and found {quoted(line.strip())}"
            raise source.error(number, reason)
        entries += 1
    return size_line, entries


def _line_pattern(form: list[str]) -> re.Pattern[str]:
    return re.compile(r"[ \t]*" + r"[ \t]+".join(_PATTERNS[name] for name in form) + r"\s*")


def _check_size(source: GraphSource, info: tuple[int, int, int, str, str, str], line: int, entries: int) -> None:
    """Checks the size that `mminfo` reports against the `entries` found, before scipy sets memory aside for it."""
    nodes, columns, declared, storage, _, symmetry = info
    if nodes != columns:
        raise source.error(line, f"a matrix must be square, and this is {nodes} by {columns}")
    if nodes > MAX_NODES:
        raise source.error(line, f"{nodes:,} nodes are declared; the limit is {MAX_NODES:,}")
    if not nodes:
        raise source.error(None, "the graph has no nodes")
    if storage == "array" and symmetry != "general":  # only one triangle is stored
        declared = nodes * (nodes - 1 if symmetry == "skew-symmetric" else nodes + 1) // 2
    if entries != declared:
        raise source.error(line, f"{declared} entries are declared, and {entries} follow")
