"""Tells what the cells of a table hold, and turns them into node indices or numbers."""

import math
import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from sim.errors import InputError
from sim.readers.files import quoted

_NUMBER = re.compile(r"[-+−]?(\d+(\.\d*|,\d+)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_MISSING = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none", "inf", "-inf", "-", "?"))


def is_number(cell: str) -> bool:
    """Tells whether the cell is a number, with a decimal point or a decimal comma."""
    return _NUMBER.fullmatch(cell) is not None


def as_number(cell: str) -> float:
    """Returns the value of a cell that `is_number` accepts."""
    return float(cell.replace(",", ".").replace("−", "-"))


def is_fraction(cell: str) -> bool:
    """Tells whether the cell is a number that is not whole, and so more likely a weight than a label."""
    return is_number(cell) and not as_number(cell).is_integer()


def is_word(cell: str) -> bool:
    """Tells whether the cell could name a column, being neither a number nor the mark of a missing one."""
    return not is_number(cell) and cell.lower() not in _MISSING


def index_labels(cells: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Numbers the distinct texts as they first appear. Returns each cell's index, shaped as `cells`, and the texts."""
    indices, labels = pd.factorize(cells.ravel())
    return indices.reshape(cells.shape), labels.tolist()


def parse_numbers(
    cells: np.ndarray, separator: str, error_at: Callable[[int, int, str], InputError], gaps: bool = False
) -> np.ndarray:
    """Turns text [rows, columns] into finite float64. `error_at(row, column, reason)` makes the error for a bad cell.

    With `gaps`, a mark such as NA becomes NaN. So does an empty cell, unless the separator is a space: then nothing
    shows which of the row's cells was left out.
    """
    indices, texts = index_labels(cells)

    def refusal(text: str, reason: str) -> InputError:
        row, column = np.argwhere(indices == texts.index(text))[0]
        return error_at(int(row), int(column), reason)

    def parse(text: str) -> float:
        if is_number(text):
            return as_number(text)
        if gaps and not is_word(text) and (text or separator != " "):
            return math.nan
        if not text:
            raise refusal(text, "the value is missing")
        hint = "; write it without units or thousands separators" if re.match(r"\W?\d", text) else ""
        raise refusal(text, f"{quoted(text)} is not a finite number{hint}")

    values = np.array([parse(text) for text in texts])
    if commas := [text for text in texts if "," in text]:
        first = commas[0]
        if point := next((text for text in texts if "." in text), None):
            reason = f"{quoted(first)} has a comma and {quoted(point)} a point"
            raise refusal(first, f"{reason}; use one decimal mark, and no thousands separators")
        if separator != ";" and all(map(_THOUSANDS.fullmatch, commas)):
            raise refusal(first, f"the comma in {quoted(first)} may mark decimals or thousands; write it without")
    if np.isinf(values).any():
        text = texts[np.isinf(values).argmax()]
        raise refusal(text, f"{quoted(text)} is too large")
    return values[indices]
