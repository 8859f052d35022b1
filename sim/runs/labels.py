"""Node labels in CSV files. A spreadsheet would run a label such as `=A1` as a formula, so it gains an apostrophe."""

import re
from collections.abc import Sequence

import numpy as np

FORMULA = re.compile(r"(?!-?\d+(\.\d+)?\Z)'*[=+\-@\t\r]")


def to_cells(labels: Sequence[str]) -> np.ndarray:
    return np.array([f"'{label}" if FORMULA.match(label) else label for label in labels], dtype=object)


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell
