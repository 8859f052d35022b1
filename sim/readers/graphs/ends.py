"""Finds the two columns of an edge list that hold a link's sender and its receiver."""

import numpy as np
import pandas as pd

from sim.readers.graphs.source import GraphSource
from sim.readers.tables.cells import is_fraction
from sim.readers.tables.columns import RECEIVER, SENDER, find_column, plain_name, words
from sim.readers.tables.table import Table

# Two names that differ only by one of these pairs of words are a link's ends, if their other words say "node".
_DIRECTIONS = (
    *((sender, receiver) for sender in SENDER for receiver in RECEIVER),
    *(("init", "term"), ("tail", "head"), ("start", "end"), ("f", "t"), ("u", "v"), ("i", "j")),
)
_NUMBERINGS = (("0", "1"), ("1", "2"), ("a", "b"))
_NODES = ("node", "bus", "vertex", "station", "stop", "junction", "zone", "airport", "site", "sensor", "id")
_FILLERS = ("n", "no", "num", "number", "code", "name", "label", "index", "idx")
_ROW_NAMES = ("id", "uid", "fid", "name", "index", "no", "key", "edge", "link", "line", "branch", "arc", "road")
_COLUMNS_COMPARED = 8


def named_ends(names: list[str]) -> list[int] | None:
    """Returns the sender's and the receiver's column, if the names say which they are."""
    return plainly_named_ends(names) or _paired_names(names)


def plainly_named_ends(names: list[str]) -> list[int] | None:
    """Returns the columns that are called `source` and `target`, `from` and `to`, or the like."""
    sender, receiver = find_column(names, SENDER), find_column(names, RECEIVER)
    return None if sender is None or receiver is None else [sender, receiver]


def _paired_names(names: list[str]) -> list[int] | None:
    """Returns two columns whose names make a pair of nodes, such as `From Bus` and `To Bus`, or `bus0` and `bus1`."""
    marks: dict[tuple[str, ...], dict[str, int]] = {}  # for the words that say "node", the column of each other word
    for column, name in enumerate(names):
        parts = words(name, apart=_NODES)
        others = [word for word in parts if word not in _NODES and word not in _FILLERS]
        if len(others) == 1:
            marks.setdefault(tuple(word for word in parts if word != others[0]), {}).setdefault(others[0], column)
    for stem, column_of in sorted(marks.items(), key=lambda item: not item[0]):
        if len(column_of) == len(names) > 2 and (stem or all(len(name) == 1 for name in names)):
            return None  # bus1, bus2, bus3 and so on label the columns of a matrix
        pairs = (*_DIRECTIONS, *_NUMBERINGS) if stem else (("tail", "head"), ("u", "v"))
        for first, second in pairs:
            if first in column_of and second in column_of and (stem or column_of[second] > 1):
                return [column_of[first], column_of[second]]
    return None


def find_ends(source: GraphSource, table: Table) -> list[int]:
    """Returns the columns that the keys or the header name, or else the first two if nothing speaks against them."""
    spec = source.spec
    if spec.sender and spec.receiver:
        ends = [table.column(spec.sender, "sender"), table.column(spec.receiver, "receiver")]
        if ends[0] == ends[1]:
            raise table.header_error("sender and receiver name the same column")
        return ends
    if named := named_ends(table.names):
        return named
    start = 1 if len(table.names) > 2 and not table.names[0] else 0  # pandas and R save row numbers under an empty name
    ends = [start, start + 1]
    if table.names and find_column([table.names[end] for end in ends], ["weight"]) is not None:
        reason = "the weight stands where the sender or the receiver is expected"
    elif table.width > start + 2 and _other_columns_fit_better(source, table, start):
        reason = f"{table.title(start)} and {table.title(start + 1)} may not be the two ends of a link"
    else:
        return ends
    raise table.header_error(f"{reason}; say which columns are, by name or number, with sender: and receiver:")


def _other_columns_fit_better(source: GraphSource, table: Table, start: int) -> bool:
    """Tells whether the column `start` seems to name the rows, or two later ones share more labels than it does."""
    first, second = table.cells[:, start], table.cells[:, start + 1]
    later = range(start + 2, min(table.width, _COLUMNS_COMPARED))
    candidates = [column for column in later if _may_hold_labels(source, table, column)]
    if not candidates:
        return False
    is_distinct = pd.Index(first).is_unique
    if is_distinct and table.names and plain_name(table.names[start]) in _ROW_NAMES:
        return True
    shared = _overlap(first, second)
    if shared and not is_distinct:
        return False
    pairs = [column for column in candidates if column - 1 == start + 1 or column - 1 in candidates]
    best = max((_overlap(table.cells[:, column - 1], table.cells[:, column]) for column in pairs), default=0)
    return len(first) > 3 and best >= 0.5 and best > shared


def _may_hold_labels(source: GraphSource, table: Table, column: int) -> bool:
    """Tells whether a column is neither the weight by name, nor one of fractions, nor the same in every row."""
    weight = plain_name(source.named_weight or "weight")
    if table.names and plain_name(table.names[column]) == weight:
        return False
    cells = {row[column] for row in table.head if column < len(row)}
    return len(cells) > 1 and not any(map(is_fraction, cells))


def _overlap(first: np.ndarray, second: np.ndarray) -> float:
    """Returns the share of two columns' labels that occur in both."""
    ones, others = set(first), set(second)
    return len(ones & others) / len(ones | others)
