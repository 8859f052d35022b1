"""Recognises the rows that a spreadsheet adds to a table's data: one of units at the top, and totals at the bottom."""

import re
from collections.abc import Sequence

from sim.readers.tables.columns import words
from sim.readers.tables.table import Table

_SUMMARY = re.compile(r"(sub)?totals?|totale|sum|summe|gesamt|mean|average|avg|median|minimum|maximum|std")
_UNIT = re.compile(r"-|[(\[].*[)\]]")


def names_a_summary(label: str) -> bool:
    """Tells whether a row is labelled as a spreadsheet's totals are, such as `Total` or `Grand total:`."""
    parts = [word for word in words(label) if word not in ("grand", "overall")]
    return len(parts) == 1 and _SUMMARY.fullmatch(parts[0]) is not None


def refuse_added_rows(table: Table, labels: Sequence[int]) -> None:
    """Refuses a row of units below the header, and a last row of totals, whose cells in `labels` would become nodes."""
    cells = table.cells
    if not table.names or len(cells) < 3:
        return
    if all(_UNIT.fullmatch(cell) for cell in cells[0, labels]) and not _comes_again(table, 0, labels):
        raise table.error(0, labels[0], "this row seems to give units, and is not data; delete it")
    if names_a_summary(cells[-1, 0]) and not _comes_again(table, -1, [0]):
        raise table.error(len(cells) - 1, 0, "this row seems to give totals, and is not data; delete it, or rename it")


def _comes_again(table: Table, row: int, columns: Sequence[int]) -> bool:
    """Tells whether another row holds what this one has in the first of `columns`."""
    return bool((table.cells == table.cells[row, columns[0]]).any(axis=1).sum() > 1)
