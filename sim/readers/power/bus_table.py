"""Reads a grid's table of buses: a header, then a row for each bus that departs from the defaults."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sim.errors import suggestion
from sim.readers.files import quoted, read_utf8
from sim.readers.notes import counted, note
from sim.readers.tables.cells import as_number, index_labels, is_number, is_word
from sim.readers.tables.columns import NODE, find_column, plain_name
from sim.readers.tables.table import Table

BUS = ("bus", "busi", "busnumber", "busno", *NODE)
UNITS = {"inertia": "s", "damping": "MW/Hz", "limit": "MW", "fluctuation": "MW", "controllable": ""}
REMARKS = ("name", "comment", "comments", "note", "notes", "remark", "remarks", "description")
YES = ("yes", "y", "true", "on", "1")
NO = ("no", "n", "false", "off", "0")
MAX_VALUE = 1e9


def read_bus_table(path: Path, labels: Sequence[str]) -> dict[str, np.ndarray]:
    """Returns each of the file's columns as [buses], with NaN where a bus has no row or an empty cell."""
    table = Table(path, read_utf8(path))
    bus_column, columns = _take_header(table)
    numeric = [column for name, column in columns.items() if name != "controllable"]
    numbers = table.read([bus_column], numeric, gaps=True).numbers
    buses = _match_buses(table, bus_column, labels)
    table.refuse_numbers((numbers < 0) | (numbers > MAX_VALUE), numeric, f"{{}} is not between 0 and {MAX_VALUE:g}")
    for row, cells in enumerate(table.cells):
        for column in columns.values():
            if cells[column].lower().endswith("inf"):  # it would pass for a gap
                raise table.error(row, column, "must be finite; leave it empty for the default")

    found = {name: np.full(len(labels), np.nan) for name in columns}
    for name, column in columns.items():
        found[name][buses] = numbers[:, numeric.index(column)] if column in numeric else _read_yes_or_no(table, column)
    described = (f"{name} in {UNITS[name]}" if UNITS[name] else name for name in columns)
    note(path, [counted(len(buses), "bus", "buses"), f"columns: {', '.join(described)}"])
    return found


def _take_header(table: Table) -> tuple[int, dict[str, int]]:
    """Returns the column of bus numbers, and the others by name. A misspelt name is refused, not passed over."""
    bus_column = find_column(table.head[0], BUS)
    if bus_column is None:
        reason = "no column is called bus; start with a line such as bus,inertia,limit"
        raise table.header_error(reason)
    columns: dict[str, int] = {}
    for column, written in enumerate(table.take_header()):
        name = plain_name(written)
        holds_row_numbers = column == 0 and not written
        if column == bus_column or name in REMARKS or holds_row_numbers:
            continue
        if name not in UNITS or name in columns:
            reason = "is given twice" if name in columns else f"is unknown; {suggestion(name, UNITS)}"
            raise table.header_error(f"the column {quoted(written)} {reason}")
        unit = re.search(r"[(\[](.*)[)\]]", written)
        if unit and UNITS[name] and plain_name(unit[1]) != plain_name(UNITS[name]):
            raise table.header_error(f"the column {quoted(written)} must be in {UNITS[name]}")
        columns[name] = column
    if not columns:
        raise table.header_error(f"there is nothing to set; add any of {', '.join(UNITS)}")
    return bus_column, columns


def _match_buses(table: Table, column: int, labels: Sequence[str]) -> list[int]:
    """Returns the index in `labels` of each row's bus. Bus 30 may be written as 30.0."""
    written = [f"{as_number(cell):.15g}" if is_number(cell) else cell for cell in table.cells[:, column]]
    indices, distinct = index_labels(np.array(written, object))
    table.refuse_repeats(indices, distinct, column)
    bus_of = {label: bus for bus, label in enumerate(labels)}
    for row, label in enumerate(written):
        if label not in bus_of:
            raise table.error(row, column, f"the case has no bus {quoted(label)} in service")
    return [bus_of[label] for label in written]


def _read_yes_or_no(table: Table, column: int) -> np.ndarray:
    """Reads a column as [rows], with 1 for yes, 0 for no and NaN for a gap."""
    values = np.full(len(table.cells), np.nan)
    for row, cell in enumerate(table.cells[:, column]):
        word = f"{as_number(cell):g}" if is_number(cell) else cell.lower()
        if word in YES or word in NO:
            values[row] = word in YES
        elif is_word(cell) or is_number(cell):
            raise table.error(row, column, f"{quoted(cell)} is neither yes nor no")
    return values
