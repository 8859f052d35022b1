"""Columns of raw cells turned into node indices or numbers."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from sim.errors import InputError
from sim.readers.columns import is_number
from sim.readers.files import quoted

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_MIX = np.uint64(0x9E3779B97F4A7C15)


def index_labels(cells: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Number the distinct labels of `cells` [rows, columns] as they first appear: (indices [rows, columns], labels).

    Cells are text objects, or bytes padded to a multiple of 8, which are compared as integers, many times faster.
    """
    flat = cells.ravel()
    codes, distinct = pd.factorize(flat) if flat.dtype == object else _index_bytes(flat)
    written = distinct.tolist() if flat.dtype == object else b"\0".join(distinct.tolist()).decode().split("\0")
    labels = list(map(str.strip, written))
    if labels != written:
        merged, distinct = pd.factorize(np.array(labels, dtype=object))
        codes, labels = merged[codes], distinct.tolist()
    return codes.reshape(cells.shape), labels


def _index_bytes(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    words = cells.view(np.uint64).reshape(len(cells), -1)
    digest = words[:, 0]
    for word in words.T[1:]:
        digest = digest * _MIX
        digest ^= digest >> np.uint64(32)
        digest += word
    codes, digests = pd.factorize(digest, size_hint=1024)  # a table that grows with the nodes stays in cache
    if words.shape[1] == 1:
        return codes, digests.view(cells.dtype)
    example = np.empty(len(digests), dtype=np.intp)
    example[codes] = np.arange(len(codes))
    distinct = words.take(example, axis=0)
    if np.array_equal(distinct.take(codes, axis=0), words):
        return codes, cells[example]
    codes, texts = pd.factorize(cells.astype(object))  # two labels share a digest
    return codes, texts.astype(cells.dtype)


def parse_numbers(cells: np.ndarray, separator: str, fail: Callable[[int, int, str], InputError]) -> np.ndarray:
    """Text [rows, columns] as finite float64, with either decimal mark. `fail(row, column, reason)` makes the error."""
    codes, texts = index_labels(cells)

    def refuse(text: str, reason: str) -> InputError:
        row, column = np.argwhere(codes == texts.index(text))[0]
        return fail(int(row), int(column), reason)

    for text in texts:
        if not text:
            raise refuse(text, "the value is missing")
        if not is_number(text):
            hint = "; write it without units or thousands separators" if re.search(r"\d", text) else ""
            raise refuse(text, f"{quoted(text)} is not a finite number{hint}")
    commas = [text for text in texts if "," in text]
    if commas and (point := next((text for text in texts if "." in text), None)):
        reason = f"{quoted(commas[0])} has a comma and {quoted(point)} a point"
        raise refuse(commas[0], f"{reason}; use one decimal mark, and no thousands separators")
    if commas and separator != ";" and all(map(_GROUPED.fullmatch, commas)):
        raise refuse(commas[0], f"the comma in {quoted(commas[0])} may mark decimals or thousands; write it without")
    values = np.array([float(text.replace(",", ".").replace("−", "-")) for text in texts])
    for index in np.flatnonzero(~np.isfinite(values)):
        raise refuse(texts[index], f"{quoted(texts[index])} is too large")
    return values[codes]
