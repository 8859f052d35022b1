"""Reads time series with gaps, from a table with a column for each station or with a row for each reading."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sim.errors import suggestion
from sim.readers.files import error, quoted, read_utf8
from sim.readers.tables.cells import as_number, is_number
from sim.readers.tables.columns import NODE, TIME, find_column
from sim.readers.tables.table import Table

MAX_CELLS = 100_000_000
MAX_READING = 1e30
JITTER = 0.01  # the share of a step by which a time may be off, so that a decimal such as 0.333 finds its step
_PACKED_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d\d){0,3}")


@dataclass(frozen=True)
class Series:
    """Readings `dt` seconds apart. `values` is [steps, stations], with NaN in the gaps.

    `origin` is the time of step 0, as the file spells it.
    """

    values: np.ndarray
    origin: str
    dt: float

    def times(self, steps: np.ndarray) -> np.ndarray:
        """Returns the time of each of `steps` as text: a number or an ISO date-time, as in the file."""
        distinct, which = np.unique(steps, return_inverse=True)
        if is_number(self.origin):
            times = [f"{as_number(self.origin) + step * self.dt:.15g}" for step in distinct.tolist()]
        else:
            moments = pd.Timestamp(self.origin) + pd.to_timedelta(distinct * self.dt, unit="s")
            times = [moment.isoformat() for moment in moments]
        return np.array(times, object)[which]


def read_series(path: Path, stations: Sequence[str], variable: str | None = None) -> Series:
    """Reads the series of `stations`, in that order. Where a row is one reading, `variable` names its column."""
    table = Table(path, read_utf8(path))
    names = table.take_header()
    node_of = {label: node for node, label in enumerate(stations)}
    other_names = ["" if name in node_of else name for name in names]  # a station may be called T
    time = find_column(other_names, TIME) or 0
    station = find_column(other_names, NODE)
    if station is None or station == time:
        if variable is not None:
            raise error(path, table.first_line, f"variable is {quoted(variable)}, but no column is called 'station'")
        columns = [column for column in range(table.width) if column != time and (column or names[0])]
        nodes = _match_stations(table, [names[column] for column in columns], node_of)[None]
        numbers = table.read([time], columns, gaps=True).numbers
    else:
        columns = [_variable_column(table, (time, station), variable)]
        which, labels, numbers = table.read([station], columns, gaps=True)
        nodes = _match_stations(table, labels, node_of)[which]
    table.refuse_numbers(abs(numbers) > MAX_READING, columns, "{} is too large")

    steps, dt = _steps(table, time, len(stations))
    places = pd.Index(steps * len(stations) + nodes[:, 0])
    if places.has_duplicates:
        row = int(places.duplicated().argmax())
        earlier = table.line(int(np.argmax(places == places[row])))
        raise table.error(row, time, f"line {earlier} has readings of the same time; keep one, or give times in UTC")
    values = np.full((steps.max() + 1, len(stations)), np.nan)
    values[steps[:, None], nodes] = numbers
    return Series(values, origin=table.cells[steps.argmin(), time], dt=dt)


def _variable_column(table: Table, taken: tuple[int, int], variable: str | None) -> int:
    """Returns the column of readings: the one called `variable`, or else the only one that is not `taken`."""
    left = {name: column for column, name in enumerate(table.names) if name and column not in taken}
    if variable is None and len(left) != 1:
        reason = f"expected one column of values, and found {quoted(', '.join(left))}; name one as variable"
        raise error(table.path, table.first_line, reason)
    if variable is not None and variable not in left:
        raise error(table.path, table.first_line, f"no column {quoted(variable)}; {suggestion(variable, left)}")
    return left[variable or next(iter(left))]


def _match_stations(table: Table, labels: list[str], node_of: dict[str, int]) -> np.ndarray:
    """Returns the node of each label, after checking that the labels name every station once."""
    for label in labels:
        if label not in node_of:
            reason = f"the graph has no station {quoted(label)}; {suggestion(label, node_of)}"
            hint = "the header is a time, then the stations; or time, station, value"
            raise error(table.path, None, f"{reason} ({hint})")
    nodes = np.array([node_of[label] for label in labels], np.int64)
    counts = np.bincount(nodes, minlength=len(node_of))
    for label, node in node_of.items():
        if counts[node] != 1:
            problem = "has two columns" if counts[node] else "is missing; if it has no readings, give it an empty one"
            raise error(table.path, None, f"the station {quoted(label)} {problem}")
    return nodes


def _steps(table: Table, column: int, stations: int) -> tuple[np.ndarray, float]:
    """Returns the step of each row, and the seconds in a step. A step is the commonest interval between times."""
    seconds = table.read_seconds(column)
    texts = table.cells[:, column]
    if all(map(_PACKED_DATE.fullmatch, texts)):
        raise table.error(0, column, f"{quoted(texts[0])} may be a date or seconds; write a date as 2024-03-01T12:00")
    times, first_row, which = np.unique(seconds, return_index=True, return_inverse=True)
    if len(times) == 1:
        raise error(table.path, None, "a series needs more than one time")
    usual = pd.Series(np.diff(times)).mode()[0]
    intervals = np.diff(times, prepend=0) / usual
    steps = np.rint(intervals).cumsum()
    if (steps[-1] + 1) * stations > MAX_CELLS:
        size = f"{steps[-1] + 1:,.0f} steps of {usual:g} s for {stations:,} stations"
        raise table.error(first_row[-1], column, f"this makes {size}, and the limit is {MAX_CELLS:,} in all")
    off_step = abs(intervals - np.rint(intervals)) > JITTER
    if off_step.any():
        reason = f"this is not a whole number of steps of {usual:g} s after the time before; resample the series"
        raise table.error(first_row[off_step.argmax()], column, reason)
    return steps.astype(np.int64)[which], float(times[-1] / steps[-1])
