"""Reads time series with gaps, from a table with a column for each station or with a row for each reading."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sim.errors import suggestion
from sim.readers.files import error, quoted, read_utf8
from sim.readers.notes import counted, note
from sim.readers.tables.columns import NODE, find_column, plain_name
from sim.readers.tables.markers import COMMON_NUMBERS, suspected_markers
from sim.readers.tables.steps import find_steps
from sim.readers.tables.table import Table
from sim.readers.tables.times import Times, find_time_columns, read_times

MAX_READING = 1e30
_ROW_NUMBERS = ("", "id", "index", "row", "no", "unnamed0")


@dataclass(frozen=True)
class Series:
    """Holds readings that are a step apart. `clock` is the file's own.

    values   [steps, stations], with NaN in the gaps
    dt       the seconds in a step; where steps are calendar months, on average
    seconds  [steps], the time of each step from the first
    """

    values: np.ndarray
    dt: float
    seconds: np.ndarray
    clock: Times

    def times(self, steps: np.ndarray) -> np.ndarray:
        """Returns the time of each of `steps` as text: a number or an ISO date-time, as in the file."""
        distinct, which = np.unique(steps, return_inverse=True)
        return np.array(self.clock.spell(self.seconds[distinct]), object)[which]


def read_series(
    path: Path,
    stations: Sequence[str],
    variable: str | None = None,
    time_format: str | None = None,
    no_data: float | Sequence[float] | None = None,
) -> Series:
    """Reads the series of `stations`, in that order. Where a row is one reading, `variable` names its column.

    `no_data` are the numbers that mark a gap, and an empty list says that none does.
    """
    table = Table(path, read_utf8(path))
    names = table.take_header()
    node_of = {label: node for node, label in enumerate(stations)}
    other_names = ["" if name in node_of else name for name in names]  # a station may be called T
    time = find_time_columns(other_names)
    station = _station_column(table, node_of, time)
    spare = [column for column, name in enumerate(names) if name not in node_of and column not in (station, *time)]
    row_numbers = [column for column in spare if plain_name(names[column]) in _ROW_NUMBERS]
    if not time:
        time = _unnamed_time(table, spare, row_numbers) if station is None else _repeating_time(table, spare, variable)
    columns = [column for column in range(table.width) if column not in (station, *time, *row_numbers)]
    if station is None:
        if variable is not None:
            raise table.header_error(f"variable is {quoted(variable)}, but no column holds the stations")
        nodes = _match_stations(table, [names[column] for column in columns], node_of)[None]
        numbers = table.read([], columns, gaps=True).numbers
        shape = "a column for each station"
    else:
        columns = [_variable_column(table, columns, variable)]
        which, labels, numbers = table.read([station], columns, gaps=True)
        nodes = _match_stations(table, labels, node_of)[which]
        shape = f"stations: {table.title(station)}; readings: {table.title(columns[0])}"
    _blank_markers(table, columns, numbers, no_data)

    clock = read_times(table, time, time_format) if time else _row_times(table, time_format)
    steps, dt, seconds = find_steps(table, time[0] if time else None, clock, len(stations))
    _refuse_repeated_times(table, time, pd.Index(steps * len(stations) + nodes[:, 0]))
    values = np.full((steps.max() + 1, len(stations)), np.nan)
    values[steps[:, None], nodes] = numbers
    start = clock.spell(np.zeros(1))[0]
    size = f"{counted(len(stations), 'station')}, {len(values):,} steps of {dt:,.6g} s from {start}"
    times = f"times: {', '.join([*map(table.title, time), clock.read])}"
    note(path, [size, shape, times, f"gaps: {np.isnan(values).mean():.1%}", *table.describe()])
    return Series(values, dt, seconds, clock)


def _refuse_repeated_times(table: Table, time: list[int], places: pd.Index) -> None:
    """Refuses two rows with the same of `places` [rows], which number each pair of a step and a station."""
    if places.has_duplicates:
        row = int(places.duplicated().argmax())
        earlier = table.line(int(np.argmax(places == places[row])))
        raise table.error(row, time[0], f"line {earlier} has readings of the same time; keep one, or give times in UTC")


def _station_column(table: Table, node_of: dict[str, int], time: list[int]) -> int | None:
    """Returns the column that holds the stations' labels, or None if the stations head columns of their own."""
    columns = [column for column in range(table.width) if column not in time]
    headed_by_stations = sum(table.names[column] in node_of for column in columns)
    if headed_by_stations >= (2 if len(node_of) > 1 else 1):
        return None
    named = [find_column(table.names, [name]) for name in NODE]
    by_preference = [column for column in [*named, *columns] if column is not None and column in columns]
    known = {column: pd.Series(table.cells[:, column]).isin(node_of).mean() for column in dict.fromkeys(by_preference)}
    best = max(known, key=known.__getitem__, default=None)
    if best is not None and known[best] > 0.5:
        return best
    return next((column for column in known if column in named and plain_name(table.names[column]) != "id"), None)


def _unnamed_time(table: Table, spare: list[int], row_numbers: list[int]) -> list[int]:
    """Returns the column of times in a wide table whose header does not name it: one before the stations, if any."""
    leading = [column for column in spare if column not in row_numbers and column <= len(row_numbers)]
    return leading[:1] or row_numbers[:1]


def _repeating_time(table: Table, spare: list[int], variable: str | None) -> list[int]:
    """Returns the column of times in a long table whose header does not name it: the first whose cells repeat."""
    candidates = [column for column in spare if table.names[column] != variable] if variable else spare[:-1]
    for column in candidates:
        if pd.Index(table.cells[:, column]).has_duplicates:
            return [column]
    raise table.header_error("a table with a row for each reading needs a column called time")


def _row_times(table: Table, time_format: str | None) -> Times:
    """Gives the rows of a table that has no times one second each, also those with nothing but empty cells."""
    if time_format:
        raise table.header_error("time_format is given, but no column holds times")
    if (table.cells[0] == "-").all():
        reason = "this row may give units, or be a step with no readings; delete it, or write NA in its cells"
        raise table.error(0, 0, reason)
    empty_rows = table.empty_rows_above()
    read = "none, so each row is a step"
    if empty_rows[-1]:
        read += f", as is each of {empty_rows[-1]:,} with only empty cells"
    return Times(np.arange(len(table.cells), dtype=float) + empty_rows, 0.0, read)


def _blank_markers(
    table: Table, columns: list[int], numbers: np.ndarray, no_data: float | Sequence[float] | None
) -> None:
    """Turns the `no_data` among `numbers` [rows, columns] into NaN. If there are none, it asks about likely markers."""
    markers = np.array([] if no_data is None else no_data, ndmin=1)
    is_marked = np.isin(numbers, markers)
    numbers[is_marked] = np.nan
    table.refuse_numbers(abs(numbers) > MAX_READING, columns, "{} is too large; if it marks a gap, name it as no_data")
    if is_marked.any() or (no_data is not None and not len(markers)):
        return
    if suspects := suspected_markers(numbers, COMMON_NUMBERS):
        listed = ", ".join(f"{suspect:.12g}" for suspect in suspects)
        fix = f"set no_data: [{listed}] if it marks a gap, or no_data: [] if it was measured"
        table.refuse_numbers(np.isin(numbers, suspects), columns, f"{{}} lies far from all other readings; {fix}")


def _variable_column(table: Table, columns: list[int], variable: str | None) -> int:
    """Returns the column of readings: the one called `variable`, or else the only one of `columns`."""
    if variable is not None:
        column = table.column(variable, "variable")
        if column not in columns:
            raise table.header_error(f"variable is {quoted(variable)}, which is no column of readings")
        return column
    if len(columns) != 1:
        found = quoted(", ".join(table.names[column] for column in columns))
        reason = f"expected one column of values, and found {found}; name one as variable"
        raise table.header_error(reason)
    return columns[0]


def _match_stations(table: Table, labels: list[str], node_of: dict[str, int]) -> np.ndarray:
    """Returns the node of each label, after checking that the labels name every station once."""
    for label in labels:
        if label not in node_of:
            reason = f"the graph has no station {quoted(label)}; {suggestion(label, node_of)}"
            shapes = "the header is a time, then the stations; or time, station, value"
            raise error(table.path, None, f"{reason} ({shapes}; graph.label chooses what names the graph's nodes)")
    nodes = np.array([node_of[label] for label in labels], np.int64)
    counts = np.bincount(nodes, minlength=len(node_of))
    for label, node in node_of.items():
        if counts[node] != 1:
            problem = "has two columns" if counts[node] else "is missing; if it has no readings, give it an empty one"
            raise error(table.path, None, f"the station {quoted(label)} {problem}")
    return nodes
