"""How a table was saved: its separator, and where it starts below any title. Judged from its first rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sim.readers.tables.columns import KNOWN, heads_numbers, is_number, plain

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
TITLE_ROWS = 20


class Row(NamedTuple):
    """A row that is not blank. `cells` are stripped and end at the last filled one; `written` counts them all."""

    line: int
    last_line: int
    cells: list[str]
    written: int


def split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    for written in reader:
        cells = [cell.strip() for cell in written]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(line, reader.line_num, cells, len(written))
        line = reader.line_num + 1


def find_separator(lines: list[str]) -> str:
    """The first separator that most lines hold. Commas come late, because they may be decimal commas."""
    lines = [bare for line in lines if (bare := re.sub(r'"[^"]*"', "q", line).strip(" \r\n"))]
    in_most = [mark for mark in "\t;,|" if 2 * sum(mark in line.rstrip(mark) for line in lines) > len(lines)]
    in_last = [mark for mark in "\t;,|" if lines and mark in lines[-1]]
    separator = (in_most or in_last or [" "])[0]
    words = [line.split() for line in lines if separator in line]
    if separator == "," and all(len(row) > 1 and all(is_number(w) for w in row if "," in w) for row in words):
        return " "  # a b 0,5
    if separator == "\t" and any(" " in line and all(map(is_number, line.split())) for line in lines):
        return " "  # numbers lined up with both tabs and spaces
    return separator


def find_start(rows: list[Row]) -> int:
    """The index of the table's first row. Only what cannot be a damaged row of the table is taken for a title."""
    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    top = rows[:TITLE_ROWS]
    first = next((index for index, row in enumerate(top) if len(row.cells) > 1), 0)
    for index, row in enumerate(top[first:], first):
        if row.written < width:
            continue
        above, below = rows[first:index], rows[index + 1 :]
        named = len({plain(cell) for cell in row.cells} & KNOWN) > 1 and not any(map(is_number, row.cells))
        if named and not any(_is_data(other, below) for other in above):
            return index
        if above and not any(_is_data(other, below) or len(other.cells) == width for other in above):
            set_apart = above[-1].last_line + 1 < row.line and (not below or row.line + 1 == below[0].line)
            if len(row.cells) == width and (set_apart or heads_numbers(row.cells, [other.cells for other in below])):
                return index
    return first


def _is_data(row: Row, below: list[Row]) -> bool:
    """Whether the row is all numbers, or begins with labels of which one comes again."""
    labels = {cell for other in below for cell in other.cells[:2] if cell}
    return len(row.cells) > 1 and (all(map(is_number, row.cells)) or not labels.isdisjoint(row.cells[:2]))
