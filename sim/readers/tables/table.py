"""The one reader of tabular files, such as edge lists, matrices, coordinates, signals and traces."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sim.errors import InputError, suggestion
from sim.readers.files import error, line_at, quoted
from sim.readers.tables.cells import as_number, index_labels, parse_numbers
from sim.readers.tables.columns import plain_name
from sim.readers.tables.layout import SEPARATORS, TableRow, count_title_rows, find_separator

HEAD_ROWS = 100
_COMMENT = re.compile(r"(?m)^[ \t]*([#%].*)")
_BLANK_LINE = re.compile(r"\n(?=[ \t,;]*\n)")
_SPREADSHEET_ERROR = re.compile(r"(?m)^[ \t]*(#N/A|#[A-Z/0]+[!?])[ \t,;|]")
_QUOTE_OR_REMARK = re.compile(r'("[^"\n]*")|(?<=[ \t])#[ \t].*')


class Columns(NamedTuple):
    """The columns read from a table. `nodes` [rows, columns] index `labels`; `numbers` [rows, columns] are float64."""

    nodes: np.ndarray
    labels: list[str]
    numbers: np.ndarray


class Table:
    """A table in a file, without its comments, its title and its blank rows.

    `head` holds the first rows, from which a reader decides what the columns are. If the first row names them, the
    reader calls `take_header` before it reads any. Rows and columns count from 0, below the header.
    """

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.names: list[str] = []
        if found := _SPREADSHEET_ERROR.search(text):  # its row would pass for a comment
            reason = f"the row starts with the spreadsheet error {quoted(found[1])}"
            raise error(path, line_at(text, found.start()), reason)
        self.comments: list[str] = _COMMENT.findall(text)
        # A comment leaves a blank line, so lines keep their numbers. `_rows` relies on the blank line at the end.
        self.text = _COMMENT.sub("", text) + "\n\n"
        self.separator = find_separator(list(islice(filter(str.strip, self._lines()), HEAD_ROWS)))
        if self.separator == " ":
            self.text = _QUOTE_OR_REMARK.sub(r"\1", self.text)

        rows = list(islice(self._rows(), HEAD_ROWS))
        if not rows:
            raise error(path, None, "the file has no rows, only comments or empty cells")
        self.title_rows = count_title_rows(rows)
        self.first_line = rows[self.title_rows].line
        self.head = [row.cells for row in rows[self.title_rows :]]
        if self._lacks_corner():
            self.head[0].insert(0, "")
        self.width = len(self.head[0])

    def take_header(self) -> list[str]:
        """Takes the first row for the names of the columns, and returns them."""
        self.names = self.head[0]
        self.head = self.head[1:]
        if not self.head:
            raise self.header_error("there are no rows below the header")
        return self.names

    def skip_first_row(self) -> None:
        """Treats the first row as part of the title."""
        self.first_line = self.line(1)
        self.title_rows += 1
        self.head = self.head[1:]
        self.width = len(self.head[0])

    def first_row_is_spaced_differently(self) -> bool:
        """Tells whether the first row has only spaces between its cells and the next rows only tabs, or the reverse."""
        lines = filter(None, map(str.strip, islice(self._lines(), self.first_line - 1, None)))
        first, *below = (frozenset(re.findall(r"[ \t]", line)) for line in islice(lines, HEAD_ROWS))
        return len(set(below)) == 1 and first.isdisjoint(below[0]) and self.separator in " \t"

    def count_rows(self) -> int:
        """Counts the lines from the first row on that are not blank, without splitting them into cells."""
        top = sum(map(len, islice(self._lines(), self.first_line - 1)))
        return self.text.count("\n", top) - len(_BLANK_LINE.findall(self.text, top))

    def empty_rows_above(self) -> np.ndarray:
        """Counts, for each row, the skipped rows above it that have cells, all empty. A blank line has none."""
        empty = re.compile(rf'[ "]*["{self.separator.strip(" ")}][ "{self.separator}]*\n')
        lines = enumerate(self._lines(), 1)
        skipped = [number for number, line in lines if number > self.first_line and empty.fullmatch(line)]
        return np.searchsorted(skipped, [row.line for row in self._body()])

    def column(self, wanted: str, key: str) -> int:
        """Returns the column that the user's `key` asks for, by its name or by its number from 1."""
        exact = [column for column, name in enumerate(self.names) if name == wanted]
        found = exact or [column for column, name in enumerate(self.names) if plain_name(name) == plain_name(wanted)]
        if len(found) > 1:
            raise self.header_error(f"{len(found)} columns are called {quoted(wanted)}; keep one")
        if found:
            return found[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= self.width:
            return int(wanted) - 1
        hint = suggestion(wanted, self.names) if self.names else f"with no header, give a number from 1 to {self.width}"
        raise self.header_error(f"no column {quoted(wanted)} for {key}; {hint}")

    def title(self, column: int) -> str:
        """Names a column for the user, by its header if it has one."""
        return quoted(self.names[column]) if self.names and self.names[column] else f"column {column + 1}"

    def describe(self) -> list[str]:
        """Lists the facts on how the table is laid out."""
        facts = [f"separator: {SEPARATORS[self.separator]}"]
        if self.comments:
            facts.append(f"comment lines skipped: {len(self.comments)}")
        if self.title_rows:
            facts.append(f"title skipped: the table starts on line {self.first_line}")
        return facts

    @cached_property
    def cells(self) -> np.ndarray:
        """The text of every cell, [rows, width]. A short row is filled up with empty cells."""
        cells: list[str] = []
        most_cells = 16 * len(self.text) + 10**6  # short rows below a huge header must not fill the memory
        for row in self._body():
            cells.extend(row.cells)
            if len(row.cells) > self.width:
                reason = f"{len(row.cells)} cells, but line {self.first_line} has {self.width}"
                raise error(self.path, row.line, f"{reason}; quote cells that hold the separator, start titles with #")
            if len(row.cells) < self.width:
                cells.extend([""] * (self.width - len(row.cells)))
                if len(cells) > most_cells:
                    raise self.header_error(f"{self.width:,} cells, far more than most rows")
        return np.array(cells, dtype=object).reshape(-1, self.width)

    def read(self, labels: Sequence[int], numbers: Sequence[int] = (), gaps: bool = False) -> Columns:
        """Reads some columns as labels and others as numbers. With `gaps`, a missing number is NaN, and no error.

        The columns of labels share one list of labels, in their order of first appearance.
        """
        nodes, names = index_labels(self.cells[:, list(labels)])
        comment_marks = {comment[0] for comment in self.comments if comment[1:2].isalnum()}

        def label_error(label: str, reason: str) -> InputError:
            row, column = np.argwhere(nodes == names.index(label))[0]
            return self.error(row, labels[column], reason)

        def number_error(row: int, column: int, reason: str) -> InputError:
            return self.error(row, numbers[column], reason)

        if "" in names:
            raise label_error("", "the value is missing")
        values = parse_numbers(self.cells[:, list(numbers)], self.separator, number_error, gaps)
        if doubtful := next((name for name in names if name[0] in comment_marks), None):
            reason = f"the label {quoted(doubtful)} starts like the file's comment lines, which may be rows too"
            raise label_error(doubtful, f"{reason}; put such labels in quotes and drop the comments")
        return Columns(nodes, names, values)

    def line(self, row: int) -> int:
        """Returns the line of the file on which a row stands. This scans the file, so it is meant for errors."""
        return next(islice(self._body(), row, None)).line

    def error(self, row: int, column: int, reason: str) -> InputError:
        """Makes the error for a fault in one cell, naming the file, the line and the column."""
        name = quoted(self.names[column]) if self.names and self.names[column] else column + 1
        return InputError(f"{self.path}, line {self.line(row)}, column {name}: {reason}")

    def header_error(self, reason: str) -> InputError:
        """Makes the error for a fault in the columns as a whole. It points to the first row, header or not."""
        return error(self.path, self.first_line, reason)

    def refuse_numbers(self, wrong: np.ndarray, columns: Sequence[int], reason: str) -> None:
        """Refuses the first number for which `wrong` [rows, columns] is true. It fills the `{}` of `reason`."""
        if wrong.any():
            row, index = np.argwhere(wrong)[0]
            number = as_number(self.cells[row, columns[index]])
            raise self.error(row, columns[index], reason.format(f"{number:g}"))

    def refuse_repeats(self, nodes: np.ndarray, labels: list[str], column: int) -> None:
        """Checks that each row has a node of its own, given the `nodes` [rows] and `labels` read from `column`."""
        if len(labels) < len(nodes):
            row = int(np.argmax(nodes != np.arange(len(nodes))))
            reason = f"node {quoted(labels[nodes[row]])} already has a row, on line {self.line(nodes[row])}"
            raise self.error(row, column, reason)

    def _lacks_corner(self) -> bool:
        """Tells whether the first row is one cell short because, as in R's files, nothing stands above row names."""
        top_line = next(islice(self._lines(), self.first_line - 1, None))
        return top_line[0] in '" \t' and {len(cells) for cells in self.head[1:]} == {len(self.head[0]) + 1}

    def _lines(self) -> Iterator[str]:
        return (line[0] for line in re.finditer(r".*\n", self.text))

    def _body(self) -> Iterator[TableRow]:
        header_rows = 1 if self.names else 0
        return islice(self._rows(), self.title_rows + header_rows, None)

    def _rows(self) -> Iterator[TableRow]:
        """Yields every row that is not blank, from the top of the file."""
        lines = self._lines()
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        last_line = self.text.count("\n")
        line = 1
        try:
            for written in reader:
                if written and reader.line_num == last_line:  # the blank line at the end became part of a cell
                    raise error(self.path, line, "a quote is never closed")
                cells = list(map(str.strip, written))
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    yield TableRow(line, reader.line_num, cells, len(written))
                line = reader.line_num + 1
        except csv.Error as cause:
            raise error(self.path, line, "a quote is never closed, or a cell is far too long") from cause
