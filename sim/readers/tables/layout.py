"""Judges from a table's first rows how it was saved: which separator it has, and where it starts below a title."""

import re
from collections import Counter
from typing import NamedTuple

from sim.readers.tables.cells import is_number
from sim.readers.tables.columns import KNOWN, heads_numbers, plain_name

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
MAX_TITLE_ROWS = 20


class TableRow(NamedTuple):
    """A row that is not blank. It runs from `line` to `last_line`, which differ if a quoted cell holds a line break.

    `cells` are stripped and end at the last filled one. `written` also counts the empty cells after that.
    """

    line: int
    last_line: int
    cells: list[str]
    written: int


def find_separator(lines: list[str]) -> str:
    """Returns the first separator that most lines hold. Commas are tried late, because they may mark decimals."""
    unquoted = (re.sub(r'"[^"]*"', "q", line).strip(" \n") for line in lines)
    lines = [line for line in unquoted if line]
    in_most = [mark for mark in "\t;,|" if 2 * sum(mark in line.rstrip(mark) for line in lines) > len(lines)]
    in_last = [mark for mark in "\t;,|" if lines and mark in lines[-1]]
    separator = (in_most or in_last or [" "])[0]
    if separator == "," and all(_has_only_decimal_commas(line) for line in lines if "," in line):
        return " "
    if separator == "\t" and any(" " in line and all(map(is_number, line.split())) for line in lines):
        return " "  # the numbers are lined up with both tabs and spaces
    return separator


def _has_only_decimal_commas(line: str) -> bool:
    """Tells whether spaces separate the line's cells and every comma is within a number, as in `a b 0,5`."""
    words = line.split()
    return len(words) > 1 and all(is_number(word) for word in words if "," in word)


def count_title_rows(rows: list[TableRow]) -> int:
    """Counts the rows above the table. Only what cannot be a damaged row of the table is taken for a title."""
    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    top = rows[:MAX_TITLE_ROWS]
    first = next((index for index, row in enumerate(top) if len(row.cells) > 1), 0)
    for index, row in enumerate(top[first:], first):
        above, below = rows[first:index], rows[index + 1 :]
        if row.written < width or any(_is_data(other, below) for other in above):
            continue
        known_names = KNOWN.intersection(map(plain_name, row.cells))
        if len(known_names) > 1 and not any(map(is_number, row.cells)):
            return index
        if above and len(row.cells) == width and all(len(other.cells) != width for other in above):
            set_apart = above[-1].last_line + 1 < row.line and (not below or row.line + 1 == below[0].line)
            if set_apart or heads_numbers(row.cells, [other.cells for other in below]):
                return index
    return first


def _is_data(row: TableRow, below: list[TableRow]) -> bool:
    """Tells whether the row is all numbers, or begins with labels of which one comes again below."""
    labels = {cell for other in below for cell in other.cells[:2] if cell}
    return len(row.cells) > 1 and (all(map(is_number, row.cells)) or not labels.isdisjoint(row.cells[:2]))
