"""A grid's per-bus table: a header, then a row for each bus that departs from the defaults."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sim.errors import suggestion
from sim.readers.files import error, quoted, read_utf8
from sim.readers.tables.columns import NODE, as_number, find, is_number, is_word, plain
from sim.readers.tables.table import Table

BUS = ("bus", "busi", "busnumber", "busno", *NODE)
UNITS = {"inertia": "s", "damping": "MW/Hz", "limit": "MW", "fluctuation": "MW", "controllable": ""}
REMARKS = ("name", "comment", "comments", "note", "notes", "remark", "remarks", "description")
SWITCH = dict.fromkeys(("yes", "y", "true", "on", "1"), 1.0) | dict.fromkeys(("no", "n", "false", "off", "0"), 0.0)
LARGEST = 1e9


def read_bus_table(path: Path, labels: Sequence[str]) -> dict[str, np.ndarray]:
    """Each of the file's columns as [buses], with NaN where it has no row or an empty cell."""
    table = Table(path, read_utf8(path))
    key, columns = _header(table)
    numeric = [column for name, column in columns.items() if name != "controllable"]
    rows, written, numbers = table.read([key], numeric, gaps=True)
    named = [f"{as_number(label):.15g}" if is_number(label) else label for label in written]  # 30.0 is bus 30
    distinct = {label: number for number, label in enumerate(dict.fromkeys(named))}
    table.refuse_repeats(np.array([distinct[label] for label in named])[rows[:, 0]], list(distinct), key)
    index = {label: bus for bus, label in enumerate(labels)}
    for row, label in enumerate(named):
        if label not in index:
            raise table.error(row, key, f"the case has no bus {quoted(label)} in service")
    for row, column in np.argwhere((numbers < 0) | (numbers > LARGEST))[:1]:
        raise table.error(row, numeric[column], f"{numbers[row, column]:g} is not between 0 and {LARGEST:g}")
    cells = np.strings.strip(table.cells()[:, list(columns.values())].astype(np.dtypes.StringDType()))
    for row, column in np.argwhere(np.strings.endswith(np.strings.lower(cells), "inf"))[:1]:  # it would pass as a gap
        raise table.error(row, list(columns.values())[column], "must be finite; leave it empty for the default")

    found = {name: np.full(len(labels), np.nan) for name in columns}
    for name, column in columns.items():
        values = numbers[:, numeric.index(column)] if column in numeric else _switches(table, column)
        found[name][[index[label] for label in named]] = values
    return found


def _header(table: Table) -> tuple[int, dict[str, int]]:
    """The column of bus numbers, and the others by name. A misspelt one is refused, or it would change nothing."""
    key, columns = find(table.head[0], BUS), dict[str, int]()
    if key is None:
        raise error(
            table.path, table.first_line, "no column is called bus; start with a line such as bus,inertia,limit"
        )
    for column, written in enumerate(table.take_header()):
        name, unit = plain(written), re.search(r"[(\[](.*)[)\]]", written)
        if column == key or name in REMARKS or not (written or column):
            continue
        if name not in UNITS or name in columns:
            reason = "is given twice" if name in columns else f"is unknown; {suggestion(name, UNITS)}"
            raise error(table.path, table.first_line, f"the column {quoted(written)} {reason}")
        if unit and UNITS[name] and plain(unit[1]) != plain(UNITS[name]):
            raise error(table.path, table.first_line, f"the column {quoted(written)} must be in {UNITS[name]}")
        columns[name] = column
    if not columns:
        raise error(table.path, table.first_line, f"there is nothing to set; add any of {', '.join(UNITS)}")
    return key, columns


def _switches(table: Table, column: int) -> list[float]:
    values = []
    for row, cell in enumerate(map(str.strip, table.cells()[:, column])):
        word = f"{as_number(cell):g}" if is_number(cell) else cell.lower()
        if word not in SWITCH and (is_word(cell) or is_number(cell)):
            raise table.error(row, column, f"{quoted(cell)} is neither yes nor no")
        values.append(SWITCH.get(word, np.nan))
    return values
