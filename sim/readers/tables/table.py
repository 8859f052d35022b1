"""The one reader of tabular files: edge lists, matrices, coordinates, signals and traces."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from sim.errors import InputError
from sim.readers.files import error, quoted
from sim.readers.tables.body import Body, Columns
from sim.readers.tables.cells import index_labels, parse_numbers
from sim.readers.tables.layout import Row, find_separator, find_start, split_rows

SAMPLE_LINES = 100
_SPREADSHEET_ERROR = re.compile(rb"\s*(#N/A|#[A-Z/0]+[!?])[\s,;|]")
_COMMENT = re.compile(rb"(?m)^[ \t]*[#%][^\r\n]*")
_PREAMBLE = re.compile(rb"(?:[ \t]*(?:[#%][^\n]*)?\r?\n)*+")
_QUOTE_OR_REMARK = re.compile(rb'("[^"\r\n]*")|(?<=[ \t])#[ \t][^\r\n]*')


class Table:
    """A table whose layout is known and whose body is not yet parsed.

    `head` holds its first rows, from which a reader picks columns. Call `take_header` if the first one names them.
    With a `separator`, the layout is taken as given and nothing is skipped as a title.
    """

    def __init__(self, path: Path, data: bytes, separator: str | None = None) -> None:
        self.path, self.names = path, list[str]()
        if re.search(rb"\r(?!\n)", data[:65536]):
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        # Comments become blank lines, so lines keep their numbers. Most are at the top, which needs no search.
        top = len(match[0]) if (match := _PREAMBLE.match(data)) else 0
        self.comments = _COMMENT.findall(data, 0, top)
        self._data = b"".join([b"\n" * data.count(b"\n", 0, top), memoryview(data)[top:]]) if top else data
        if b"#" in self._data or b"%" in self._data:
            self.comments += _COMMENT.findall(self._data)
            self._data = _COMMENT.sub(b"", self._data)
        for cell in filter(None, map(_SPREADSHEET_ERROR.match, self.comments)):  # its row would pass for a comment
            line = data.count(b"\n", 0, data.index(cell.string)) + 1
            raise error(path, line, f"the row starts with the spreadsheet error {quoted(cell[1].decode())}")
        self.separator = separator or find_separator(list(islice(filter(str.strip, self._lines()), SAMPLE_LINES)))
        if self.separator == " " and b"#" in self._data:
            self._data = _QUOTE_OR_REMARK.sub(rb"\1", self._data)
        rows = list(islice(self._rows(), SAMPLE_LINES))
        if not rows:
            raise error(path, None, "the file has no rows, only comments or empty cells")
        self._skipped = 0 if separator else find_start(rows)
        self._sample, self.title_rows = rows[self._skipped :], self._skipped
        self.first_line, self.width = self._sample[0].line, len(self._sample[0].cells)
        self.head = [row.cells for row in self._sample]
        top_line = next(islice(self._lines(), self.first_line - 1, None))
        if top_line[0] in '" \t' and {len(cells) for cells in self.head[1:]} == {self.width + 1}:
            self.head[0], self.width = ["", *self.head[0]], self.width + 1  # R leaves out the corner above row names

    def take_header(self) -> list[str]:
        """Take the first row for the columns' names, and return them."""
        self.names, self.head, self._sample = self.head[0], self.head[1:], self._sample[1:]
        self._skipped += 1
        if not self.head:
            raise error(self.path, self.first_line, "there are no rows below the header")
        return self.names

    def mentions(self, text: str) -> int:
        return self._data.count(text.encode())

    def line(self, row: int) -> int:
        """The line of the file on which a row of the body stands. It scans the file, so it is for errors."""
        return next((found.line for found in islice(self._rows(), self._skipped + row, None)), 0)

    def error(self, row: int, column: int, reason: str) -> InputError:
        name = quoted(self.names[column]) if self.names and self.names[column] else column + 1
        return InputError(f"{self.path}, line {self.line(row)}, column {name}: {reason}")

    def refuse_repeats(self, nodes: np.ndarray, labels: list[str], column: int) -> None:
        """Check that each row has a node of its own, given the `nodes` [rows] and `labels` read from `column`."""
        if len(labels) < len(nodes):
            row = int(np.argmax(nodes != np.arange(len(nodes))))
            reason = f"node {quoted(labels[nodes[row]])} already has a row, on line {self.line(nodes[row])}"
            raise self.error(row, column, reason)

    def read(self, labels: Sequence[int], numbers: Sequence[int] = (), gaps: bool = False) -> Columns:
        """Parse the body. The `labels` columns share one list of labels, in their order of first appearance.

        With `gaps`, a number that is missing is NaN, and no error.
        """
        body = self._body(max(row.written for row in self._sample))
        longest = max((len(row[c].encode()) for row in self.head for c in labels if c < len(row)), default=0)
        comma = self.separator == ";" and any("," in row[c] for row in self.head for c in numbers if c < len(row))
        try:
            columns = body.columns(labels, numbers, longest, "," if comma else ".")
        except ValueError:
            columns = self._read_as_text(labels, numbers, gaps)
        return self._checked(columns, labels)

    def cells(self) -> np.ndarray:
        """The body as text, [rows, width], without its rows of empty cells."""
        try:
            return self._body(max(row.written for row in self._sample)).text()
        except ValueError:
            return self._text_of_uneven_rows()

    def _read_as_text(self, labels: Sequence[int], numbers: Sequence[int], gaps: bool) -> Columns:
        """The slow way, which skips rows of empty cells, reads either decimal mark, and finds the cell at fault."""
        cells = self.cells()
        nodes, names = index_labels(cells[:, list(labels)])
        if "" in names:
            row, column = np.argwhere(nodes == names.index(""))[0]
            raise self.error(row, labels[column], "the value is missing")
        values = parse_numbers(
            cells[:, list(numbers)], self.separator, lambda r, c, why: self.error(r, numbers[c], why), gaps
        )
        return Columns(nodes, names, values)

    def _checked(self, columns: Columns, labels: Sequence[int]) -> Columns:
        marks = {comment.lstrip()[:1].decode() for comment in self.comments if comment.lstrip()[1:2].isalnum()}
        for index, label in enumerate(columns.labels if marks else ()):
            if label[0] in marks:
                row, column = np.argwhere(columns.nodes == index)[0]
                reason = f"the label {quoted(label)} starts like the file's comment lines, which may be rows too"
                raise self.error(row, labels[column], f"{reason}; put such labels in quotes and drop the comments")
        return columns

    def _body(self, written: int) -> Body:
        written = max(written, self.width)
        if written > 16 and written * self._data.count(b"\n") > 16 * len(self._data) + 10**6:
            line = 1 + int(np.argmax([text.count(self.separator) for text in self._lines()]))
            raise error(self.path, line, f"{written:,} cells, far more than most rows")  # too many to pad them to
        start = sum(map(len, islice(io.BytesIO(self._data), self._sample[0].line - 1)))
        return Body(self._data, start, self.separator, self.width, written)

    def _text_of_uneven_rows(self) -> np.ndarray:
        """Empty cells beyond the table's width are harmless; filled ones are not."""
        for row in islice(self._rows(), self._skipped, None):
            if len(row.cells) > self.width:
                reason = f"{len(row.cells)} cells, but line {self.first_line} has {self.width}"
                raise error(self.path, row.line, f"{reason}; quote cells that hold the separator, start titles with #")
        try:
            return self._body(1 + max(line.count(self.separator) for line in self._lines())).text()
        except ValueError as cause:
            raise error(self.path, row.line, "a quote is never closed") from cause

    def _lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self._data), encoding="utf-8")

    def _rows(self) -> Iterator[Row]:
        line = 0
        try:
            for row in split_rows(self._lines(), self.separator):
                line = row.last_line
                yield row
        except csv.Error as cause:
            raise error(self.path, line + 1, "a quote is never closed, or a cell is far too long") from cause
