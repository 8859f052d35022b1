"""Reads adjacency matrices from tables, Matrix Market files and scipy's .npz files, and saves graphs as the last.

In each of them, row i and column j hold the weight with which node i hears node j.
"""

import io
import json
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import mminfo, mmread

from sim.graph import Graph
from sim.readers.files import MAX_NODES, quoted
from sim.readers.graph_spec import GraphSpec
from sim.readers.graphs.assembly import from_matrix
from sim.readers.graphs.source import GraphSource
from sim.readers.tables.cells import is_fraction, is_number, is_word
from sim.readers.tables.columns import counts_up
from sim.readers.tables.table import Table

MAX_UNPACKED_NPZ = 2**32
_BANNER = re.compile(
    r"\s*%%?MatrixMarket[ \t]+matrix[ \t]+(coordinate|array)[ \t]+(real|double|integer|pattern)[ \t]+"
    r"(general|symmetric|skew-symmetric|hermitian)",
    re.IGNORECASE,
)
_INDEX = r"[0-9]++"
_VALUE = r"-?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
_PATTERNS = {"rows": _INDEX, "columns": _INDEX, "entries": _INDEX, "row": _INDEX, "column": _INDEX, "value": _VALUE}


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
        raise source.error(table.first_line, f"{reason}; if it is an edge list, set format: edges")
    if len(set(names)) < len(names) or "" in names:
        raise source.error(table.first_line, "every column needs a label of its own")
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


def read_matrix_market(source: GraphSource) -> Graph:
    """Reads a Matrix Market file. Labels count from 1, and repeated entries add up."""
    banner = _BANNER.match(source.text)
    if not banner:
        raise source.error(1, "expected a banner such as '%%MatrixMarket matrix coordinate real general' (not complex)")
    storage, field, symmetry = (word.lower() for word in banner.groups())
    source.facts.append(f"stored as: {storage}, {field}, {symmetry}")

    # scipy refuses comments among the entries and a leading plus, and crashes if no line break follows a last space.
    body = re.sub(r"(?<!\S)(?:[%#].*|\+(?=[\d.]))", "", source.text) + "\n"
    size_line, entries = _check_market_lines(source, body, storage, field)
    field = "pattern" if field == "pattern" else "real"  # in a field of integers, scipy would read 1e3 as 1
    data = f"%%MatrixMarket matrix {storage} {field} {symmetry}\n{body}".encode()
    try:
        _check_market_size(source, mminfo(io.BytesIO(data)), size_line, entries)
        matrix = mmread(io.BytesIO(data), spmatrix=False)
    except (ValueError, OverflowError) as cause:
        place = re.match(r"Line (\d+): (.*)", str(cause))
        if place:
            raise source.error(int(place[1]) - 1, place[2].lower()) from cause  # our banner added a line
        raise source.error(None, f"not a Matrix Market file: {cause}") from cause
    return from_matrix(source, [str(node + 1) for node in range(matrix.shape[0])], matrix)


def _check_market_lines(source: GraphSource, body: str, storage: str, field: str) -> tuple[int, int]:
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


def _check_market_size(source: GraphSource, info: tuple[int, int, int, str, str, str], line: int, entries: int) -> None:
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


def read_npz(source: GraphSource) -> Graph:
    """Reads the file of `scipy.sparse.save_npz`, with the labels and positions that `write_graph` adds to it."""
    try:
        with zipfile.ZipFile(source.path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_NPZ:
                raise ValueError("it unpacks to more than 4 GiB")
        with np.load(source.path, allow_pickle=False) as arrays:
            nodes, columns = map(int, arrays["shape"])
            if nodes != columns or nodes > MAX_NODES:
                raise ValueError(f"it is {nodes} by {columns}, and must be square with at most {MAX_NODES:,} nodes")
            labels = json.loads(arrays["labels"].tobytes()) if "labels" in arrays else range(nodes)
            positions = arrays["positions"].astype(np.float64).reshape(nodes, 2) if "positions" in arrays else None
            unit_km = float(arrays["unit_km"]) if "unit_km" in arrays else None
        labels = [str(label) for label in labels]
        matrix = sparse.load_npz(source.path)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)  # scipy trusts the indices from here on
        if not len(labels) == len(set(labels)) == nodes or matrix.dtype.kind not in "biuf":
            raise ValueError("it needs real weights, and one distinct label per node")
    except Exception as cause:  # zipfile, zlib, numpy and scipy each have their own errors for a damaged archive
        raise source.error(None, f"not a saved sparse matrix: {cause}") from cause
    return replace(from_matrix(source, labels, matrix), positions=positions, unit_km=unit_km)


def write_graph(graph: Graph, path: Path) -> GraphSpec:
    """Saves a graph without loss at `path`, whose usual ending is .npz, and returns the section that reads it back."""
    arrays: dict[str, Any] = {
        "format": b"csr",
        "shape": graph.matrix.shape,
        "data": graph.matrix.data,
        "indices": graph.matrix.indices,
        "indptr": graph.matrix.indptr,
        "labels": np.frombuffer(json.dumps(list(graph.labels)).encode(), np.uint8),
    }
    if graph.positions is not None:
        arrays["positions"] = graph.positions
    if graph.unit_km is not None:
        arrays["unit_km"] = graph.unit_km
    with path.open("wb") as file:
        np.savez(file, **arrays)
    return GraphSpec(file=path, format="npz")
