"""Columns of raw cells turned into node indices or numbers."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from sim.errors import InputError
from sim.readers.files import quoted
from sim.readers.tables.columns import as_number, is_number, is_word

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_MIX = np.uint64(0x9E3779B97F4A7C15)
_UNMIX = np.uint64(pow(int(_MIX), -1, 2**64))


def index_labels(cells: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Number the labels in `cells` as they first appear: (indices in the shape of `cells`, labels).

    Cells are text objects, or bytes as `index_bytes` takes them that end in at least one zero byte.
    """
    if cells.dtype == object:
        codes, distinct = pd.factorize(cells.ravel())
        written = distinct.tolist()
    else:
        codes, distinct = index_bytes(cells.ravel())
        letters = distinct.view(np.uint8).reshape(len(distinct), -1)
        kept = letters != 0
        kept[:, -1] = True
        written = letters[kept].tobytes().decode().split("\0")[:-1]
    labels = list(map(str.strip, written))
    if labels != written:
        merged, distinct = pd.factorize(np.array(labels, dtype=object))
        codes, labels = merged[codes], distinct.tolist()
    return codes.reshape(cells.shape), labels


def index_bytes(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`pandas.factorize` for byte strings [cells] whose size is a multiple of 8, hashed as integers, which is quick."""
    words = cells.view(np.uint64).reshape(len(cells), -1)
    digest = words[:, 0] * _MIX  # pandas' own hash clusters on text
    for word in words.T[1:]:
        digest ^= digest >> np.uint64(32)
        digest += word
        digest *= _MIX
    codes, digests = pd.factorize(digest, size_hint=min(len(cells), 2**18))
    if words.shape[1] == 1:
        return codes, (digests * _UNMIX).view(cells.dtype)
    example = np.empty(len(digests), dtype=np.intp)
    example[codes] = np.arange(len(codes))
    if np.array_equal(words.take(example, axis=0).take(codes, axis=0), words):
        return codes, cells[example]
    codes, texts = pd.factorize(cells.astype(object))  # two labels share a digest
    return codes, texts.astype(cells.dtype)


def parse_numbers(
    cells: np.ndarray, separator: str, fail: Callable[[int, int, str], InputError], gaps: bool = False
) -> np.ndarray:
    """Text [rows, columns] as finite float64, with either decimal mark. `fail(row, column, reason)` makes the error.

    With `gaps`, a mark such as NA is NaN. So is an empty cell, except between spaces, where its column is unknown.
    """
    codes, texts = index_labels(cells)

    def refuse(text: str, reason: str) -> InputError:
        row, column = np.argwhere(codes == texts.index(text))[0]
        return fail(int(row), int(column), reason)

    for text in texts:
        if gaps and not is_number(text) and not is_word(text) and (text or separator != " "):
            continue
        if not text:
            raise refuse(text, "the value is missing")
        if not is_number(text):
            hint = "; write it without units or thousands separators" if re.match(r"\W?\d", text) else ""
            raise refuse(text, f"{quoted(text)} is not a finite number{hint}")
    commas = [text for text in texts if "," in text]
    if commas and (point := next((text for text in texts if "." in text), None)):
        reason = f"{quoted(commas[0])} has a comma and {quoted(point)} a point"
        raise refuse(commas[0], f"{reason}; use one decimal mark, and no thousands separators")
    if commas and separator != ";" and all(map(_GROUPED.fullmatch, commas)):
        raise refuse(commas[0], f"the comma in {quoted(commas[0])} may mark decimals or thousands; write it without")
    values = np.array([as_number(text) if not gaps or is_number(text) else np.nan for text in texts])
    for index in np.flatnonzero(np.isinf(values)):
        raise refuse(texts[index], f"{quoted(texts[index])} is too large")
    return values[codes]
