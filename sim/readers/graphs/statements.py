"""Reads what an edge list states about itself: a line of counts, a comment on its kind, or a column of directions."""

import re

import numpy as np

from sim.readers.files import quoted
from sim.readers.graphs.source import GraphSource
from sim.readers.tables.columns import plain_name
from sim.readers.tables.table import Table

_KONECT = re.compile(r"%\s*(sym|asym|bip)(\s+[a-z]+)?[\s,;]*")
_SNAP = re.compile(r"#\s*(directed|undirected)\b.*\b(graph|network)\b.*", re.IGNORECASE)
_TYPES = {"directed": True, "undirected": False, "mutual": False}
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def konect_kind(table: Table) -> str | None:
    """Returns `sym`, `asym` or `bip`, if the first comment is that of a file from the KONECT collection."""
    found = _KONECT.fullmatch(table.comments[0]) if table.comments else None
    return found[1] if found else None


def find_directions(source: GraphSource, table: Table, ends: list[int]) -> np.ndarray:
    """Returns whether each row's link runs one way only, [rows]. The key counts first, and then the file."""
    rows = len(table.cells)
    if source.spec.directed is not None:
        return np.full(rows, source.spec.directed)
    for column, name in enumerate(map(plain_name, table.names)):
        if name in ("type", "direction", "directed") and column not in ends:
            directions = _read_directions(table, column, _TYPES | _FLAGS if name == "directed" else _TYPES)
            if directions is not None:
                source.facts.append(f"direction: as {table.title(column)} states")
                return directions
    snap = next(filter(None, map(_SNAP.fullmatch, table.comments[:10])), None)
    stated = konect_kind(table) or (snap and snap[1].lower())
    if stated:
        source.facts.append(f"direction: as the comment {quoted(stated)} states")
    return np.full(rows, stated in ("asym", "directed"))


def _read_directions(table: Table, column: int, meanings: dict[str, bool]) -> np.ndarray | None:
    """Reads a column such as Gephi's `Type`. Returns None if its first rows show that it is about something else."""
    if not any(row[column].lower() in meanings for row in table.head if column < len(row)):
        return None
    kinds, texts, _ = table.read([column])
    for kind, text in enumerate(texts):
        if text.lower() not in meanings:
            reason = f"{quoted(text)} is neither directed nor undirected; mend it, or set directed: for all links"
            raise table.error(int(np.argmax(kinds == kind)), column, reason)
    return np.array([meanings[text.lower()] for text in texts])[kinds[:, 0]]


def skip_counts(source: GraphSource, table: Table) -> bool:
    """Skips a first row that counts the nodes and links, and says whether it did. In doubt, the user is asked."""
    first, *below = table.head
    if source.spec.header is False or not below or len(first) not in (2, 3) or not all(map(str.isdecimal, first)):
        return False
    has_other_width = all(len(row) != len(first) for row in below)
    is_set_apart = has_other_width or table.first_row_is_spaced_differently()
    are_counts = _are_counts([float(cell) for cell in first], table)
    if not are_counts and (not is_set_apart or (has_other_width and not source.spec.header)):
        return False
    if not (source.spec.header or (are_counts and is_set_apart)):
        reason = f"{quoted(' '.join(first))} may count the nodes and links, or be a link"
        raise table.header_error(f"{reason}; skip it with header: true, or keep it with header: false")
    source.facts.append(f"counts skipped: line {table.first_line}")
    table.skip_first_row()
    return True


def _are_counts(numbers: list[float], table: Table) -> bool:
    """Tells whether the numbers can be those of the nodes and the links below."""
    labels = {cell for row in table.head[1:] for cell in row[:2]}
    highest = max((float(label) for label in labels if label.isdecimal()), default=0)
    if len(numbers) == 2:
        orders = [(numbers[0], numbers[1]), (numbers[1], numbers[0])]
    else:
        orders = [(max(numbers[:2]), numbers[2])]  # rows, columns and entries, as in Matrix Market
    possible_links = [links for nodes, links in orders if nodes >= max(highest, len(labels))]
    if not possible_links:
        return False
    rows = table.count_rows() - 1
    return rows > 1 and rows in possible_links
