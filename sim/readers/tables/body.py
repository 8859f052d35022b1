"""The rows of a table through pandas' parser, without a Python object per cell where that can be avoided."""

import io
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sim.readers.tables.cells import index_bytes, index_labels

PIECE_BYTES = 2**21
MAX_THREADS = 8
MAX_LABEL_BYTES = 48  # longer labels are parsed as objects, or one of them would widen every cell


class Columns(NamedTuple):
    """nodes [rows, label columns] index `labels`; numbers [rows, number columns] are finite float64."""

    nodes: np.ndarray
    labels: list[str]
    numbers: np.ndarray


@dataclass(frozen=True)
class Body:
    """The rows of `data` from the offset `start`. Each has `width` cells, then empty ones up to `written` at most.

    A row that is too long raises ValueError; one that is too short is padded with empty cells.
    """

    data: bytes
    start: int
    separator: str
    width: int
    written: int

    def text(self) -> np.ndarray:
        """Every cell as text, [rows, width]."""
        frame = self._parse(self.start, len(self.data), dict.fromkeys(range(self.written), "O"))
        cells = frame.to_numpy(object)[1:]
        if any(map(str.strip, cells[:, self.width :].ravel())):
            raise ValueError("a row is too long")
        return cells[[any(map(str.strip, row)) for row in cells.tolist()], : self.width]

    def columns(self, labels: Sequence[int], numbers: Sequence[int], longest: int, decimal: str) -> Columns:
        """Raises ValueError if any cell needs a closer look. `longest` is a guess at the labels' length in bytes."""
        size = 8 * (longest // 8 + 1)

        def read(span: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            return self._piece(*span, labels, numbers, size, decimal)

        spans = self._spans()
        with ThreadPoolExecutor(len(spans)) as pool:  # pandas lets go of the interpreter to parse and to hash
            codes, distinct, values = zip(*pool.map(read, spans), strict=True)
        if any(part.dtype == object for part in distinct):
            distinct = tuple(part if part.dtype == object else np.char.decode(part).astype(object) for part in distinct)
        merged, names = index_labels(np.concatenate(distinct))
        if "" in names:
            raise ValueError("a label is missing")
        renumber = np.split(merged.astype(np.int32), np.cumsum([len(part) for part in distinct]))
        nodes = np.concatenate([new.take(old) for new, old in zip(renumber, codes, strict=False)])
        return Columns(nodes, names, np.concatenate(values))

    def _spans(self) -> list[tuple[int, int]]:
        """Whole lines for each thread. A quoted cell may hold a line break, so a file with quotes stays whole."""
        length = len(self.data) - self.start
        count = 1 if b'"' in self.data else min(length // PIECE_BYTES, os.cpu_count() or 1, MAX_THREADS)
        cuts = [self.data.find(b"\n", self.start + length * k // count) + 1 for k in range(1, count)]
        return list(pairwise([self.start, *filter(None, cuts), len(self.data)]))

    def _piece(
        self, start: int, end: int, labels: Sequence[int], numbers: Sequence[int], size: int, decimal: str
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(codes [rows, labels], the distinct cells that they index, values [rows, numbers])."""
        types = dict.fromkeys(labels, f"S{size}" if size <= MAX_LABEL_BYTES else "O")
        frame = self._parse(start, end, types | dict.fromkeys(numbers, "float64"), decimal).iloc[1:]
        values = frame[list(numbers)].to_numpy(np.float64)
        beyond = (frame[column].to_numpy().astype(bool).any() for column in range(self.width, self.written))
        if not np.isfinite(values).all() or any(beyond):
            raise ValueError("a number is not finite, or a row is too long")
        if not labels or frame.empty:
            return np.empty((len(frame), len(labels)), np.intp), np.empty(0, object), values
        cells = np.column_stack([frame[column].to_numpy() for column in labels])
        codes, distinct = pd.factorize(cells.ravel()) if cells.dtype == object else index_bytes(cells.ravel())
        if cells.dtype != object and distinct.view(np.uint8)[size - 1 :: size].any():  # a label may have been cut
            return self._piece(start, end, labels, numbers, 2 * size, decimal)
        return codes.reshape(cells.shape), distinct, values

    def _parse(self, start: int, end: int, types: dict[int, str], decimal: str = ".") -> pd.DataFrame:
        """Row 0 is not the file's: pandas checks the length of every row but the first, so it is given one."""
        first = self.separator.join("0" * self.written).encode() + b"\n"
        data = b"".join([first, memoryview(self.data)[start:end]])
        dtypes: Any = dict.fromkeys(range(self.written), "S1") | types
        frame: pd.DataFrame = pd.read_csv(
            io.BytesIO(data),
            sep=r"\s+" if self.separator == " " else self.separator,
            header=None,
            dtype=dtypes,
            decimal=decimal,
            na_filter=False,
            skipinitialspace=b" " in data,  # it halves the parser's speed
        )
        return frame
