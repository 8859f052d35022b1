"""Edge lists: a row per link."""

import re

import numpy as np

from sim.errors import suggestion
from sim.graph import Graph
from sim.readers.files import quoted
from sim.readers.graphs.assembly import assemble
from sim.readers.graphs.edge_dicts import has_dicts
from sim.readers.graphs.source import Source
from sim.readers.tables.cells import is_number, is_word
from sim.readers.tables.columns import RECEIVER, SENDER, find_column, heads_numbers, plain_name

_PAIRS = {("u", "v"), ("i", "j"), ("node1", "node2"), ("nodea", "nodeb"), ("id1", "id2"), ("start", "end")}


def named_ends(names: list[str]) -> list[int] | None:
    """The sender's and the receiver's column, where the names say which they are."""
    sender, receiver = find_column(names, SENDER), find_column(names, RECEIVER)
    return None if sender is None or receiver is None else [sender, receiver]


def names_links(names: list[str]) -> bool:
    """Whether these are the usual names of an edge list's columns."""
    return (
        bool(named_ends(names))
        or tuple(map(plain_name, names[:2])) in _PAIRS
        or find_column(names[2:], ["weight"]) is not None
    )


def read_edges(source: Source) -> Graph:
    table = source.table
    if table.width < 2:
        raise source.error(table.first_line, "an edge list needs two columns, sender and receiver, and this has one")
    names = table.take_header() if _has_header(source) else []
    indexed = len(names) > 2 and not names[0]  # pandas and R save row numbers under an empty name
    ends = named_ends(names) or ([1, 2] if indexed else [0, 1])
    if names and find_column([names[end] for end in ends], ["weight"]) is not None:
        raise source.error(table.first_line, "the columns of sender and receiver must come before the weight")
    weight = _weight_column(source, names, ends)

    def title(column: int) -> str:
        return quoted(names[column]) if names else f"column {column + 1}"

    source.facts.append(f"header: line {table.first_line}" if names else "header: none")
    source.facts += [f"sender: {title(ends[0])}", f"receiver: {title(ends[1])}"]
    source.facts.append(f"weight: {'1 for every link' if weight is None else title(weight)}")
    first = table.head[0]
    others = [column for column in range(indexed, min(table.width, len(first))) if column not in (*ends, weight)]
    if unused := [column for column in others if is_number(first[column])]:
        source.facts.append(f"numeric columns ignored: {', '.join(map(title, unused[:20]))} (choose one with weight:)")

    nodes, labels, numbers = table.read(ends, [] if weight is None else [weight])
    if names and names[ends[0]] in labels and names[ends[1]] in labels:
        for row in np.flatnonzero((nodes == [labels.index(names[end]) for end in ends]).all(axis=1)):
            raise source.error(table.line(int(row)), "the header is repeated; delete this line")
    weights = None if weight is None else numbers[:, 0]
    senders, receivers = nodes.T
    return assemble(source, labels, senders, receivers, weights, directed=bool(source.spec.directed), line=table.line)


def _has_header(source: Source) -> bool:
    if source.spec.header is not None:
        return source.spec.header
    first, *below = source.table.head
    if any(map(is_number, first)):
        return False
    if named_ends(first):
        return True
    if len(first) > 2 and (names_links(["", "", *first[2:]]) or heads_numbers(first[2:], [row[2:] for row in below])):
        return True
    labels = {cell for row in below if row != first for cell in row[:2]}
    if labels & set(first[:2]):
        return False
    if names_links(first) or heads_numbers(first, below):
        return True
    # Two words that never come again: the names of the columns, or a pair apart from the rest of the graph.
    shapes = set(map(_shape, labels))
    if not below or any(_shape(cell) in shapes or not is_word(cell) for cell in first[:2]):
        return False
    if len(below) > 50 and any(source.table.text.count(cell) > 1 for cell in first[:2]):
        return False
    reason = f"{quoted(first[0])} and {quoted(first[1])} may be the names of columns or of nodes"
    raise source.error(source.table.first_line, f"{reason}; say which with header: true or header: false")


def _shape(label: str) -> str:
    """`Bus 12` and `Tap 7` look alike; `city_a` does not look like `Paris`."""
    return re.sub(r"\d+", "0", re.sub(r"[A-Z]+", "A", re.sub(r"[^\W\dA-Z_]{2,}", "aa", re.sub(r"[a-z]", "a", label))))


def _weight_column(source: Source, names: list[str], ends: list[int]) -> int | None:
    wanted, table = source.spec.weight, source.table
    if source.unweighted:
        return None
    if not names:
        if wanted and wanted.isdecimal() and 3 <= int(wanted) <= table.width:
            return int(wanted) - 1
        if wanted and (table.width < 3 or (wanted != "weight" and not has_dicts(source.data))):
            reason = f"there is no header, so no column {quoted(wanted)}; give the weight column's number, from 3"
            raise source.error(table.first_line, reason)
        return 2 if table.width > 2 else None
    others = [column for column in range(len(names)) if column not in ends]
    exact = [column for column in others if names[column] == wanted]
    found = exact or [column for column in others if plain_name(names[column]) == plain_name(wanted or "weight")]
    if len(found) > 1:
        raise source.error(table.first_line, f"{len(found)} columns are called {quoted(names[found[0]])}; keep one")
    if wanted and not found:
        hint = suggestion(wanted, [names[column] for column in others]) if others else "there are only two columns"
        raise source.error(table.first_line, f"no column {quoted(wanted)} for the weights; {hint}")
    return found[0] if found else None
