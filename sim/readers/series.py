"""Time series with gaps: a column for each station, or a row for each reading."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sim.errors import suggestion
from sim.readers.files import error, quoted, read_utf8
from sim.readers.tables.columns import NODE, TIME, as_number, find, is_number
from sim.readers.tables.table import Table
from sim.readers.tables.times import read_seconds

MAX_CELLS = 100_000_000
LARGEST = 1e30
JITTER = 0.01  # of a step: decimals such as 0.333 still find their place
_PACKED_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d\d){0,3}")


@dataclass(frozen=True)
class Series:
    """`values` is [steps, stations], NaN in the gaps. Step 0 is at `origin`, as the file spells it."""

    values: np.ndarray
    origin: str
    dt: float

    def times(self, steps: np.ndarray) -> np.ndarray:
        """The time of each of `steps`: a number or an ISO date-time, as in the file."""
        distinct, which = np.unique(steps, return_inverse=True)
        if is_number(self.origin):
            times = [f"{as_number(self.origin) + step * self.dt:.15g}" for step in distinct.tolist()]
        else:
            moments = pd.Timestamp(self.origin) + pd.to_timedelta(distinct * self.dt, unit="s")
            times = [moment.isoformat() for moment in moments]
        return np.array(times, object)[which]


def read_series(path: Path, stations: Sequence[str], variable: str | None = None) -> Series:
    """The readings of `stations`, in that order. `variable` names the column to take, where a row is one station's."""
    table = Table(path, read_utf8(path))
    names, index = table.take_header(), {label: node for node, label in enumerate(stations)}
    others = ["" if name in index else name for name in names]  # a station may be called T
    time, station = find(others, TIME) or 0, find(others, NODE)
    if station is None or station == time:
        if variable is not None:
            raise error(path, table.first_line, f"variable is {quoted(variable)}, but no column is called 'station'")
        columns = [column for column in range(table.width) if column != time and (column or names[0])]
        nodes = _matched(table, [names[column] for column in columns], index)[None]
        numbers = table.read([time], columns, gaps=True).numbers
    else:
        columns = [_variable(table, (time, station), variable)]
        which, labels, numbers = table.read([station], columns, gaps=True)
        nodes = _matched(table, labels, index)[which]
    for row, column in np.argwhere(abs(numbers) > LARGEST)[:1]:
        raise table.error(row, columns[column], f"{numbers[row, column]:g} is too large")
    steps, origin, dt = _steps(table, time, len(stations))
    places = steps * len(stations) + nodes[:, 0]
    for row in np.flatnonzero(pd.Index(places).duplicated())[:1]:
        first = table.line(int(np.argmax(places == places[row])))
        raise table.error(row, time, f"line {first} has readings of the same time; keep one, or give times in UTC")
    values = np.full((steps.max() + 1, len(stations)), np.nan)
    values[steps[:, None], nodes] = numbers
    return Series(values, origin, dt)


def _variable(table: Table, taken: tuple[int, int], variable: str | None) -> int:
    left = {name: column for column, name in enumerate(table.names) if name and column not in taken}
    if variable is None and len(left) != 1:
        reason = f"expected one column of values, and found {quoted(', '.join(left))}; name one as variable"
        raise error(table.path, table.first_line, reason)
    if variable is not None and variable not in left:
        raise error(table.path, table.first_line, f"no column {quoted(variable)}; {suggestion(variable, left)}")
    return left[variable or next(iter(left))]


def _matched(table: Table, labels: list[str], index: dict[str, int]) -> np.ndarray:
    """The node number of each label. Every station must be there, once."""
    for label in (label for label in labels if label not in index):
        reason = f"the graph has no station {quoted(label)}; {suggestion(label, index)}"
        raise error(table.path, None, f"{reason} (the header is a time, then the stations; or time, station, value)")
    nodes = np.array([index[label] for label in labels], np.int64)
    counts = np.bincount(nodes, minlength=len(index))
    for node in np.flatnonzero(counts != 1)[:1]:
        problem = "has two columns" if counts[node] else "is missing; if it has no readings, give it an empty one"
        raise error(table.path, None, f"the station {quoted(list(index)[node])} {problem}")
    return nodes


def _steps(table: Table, column: int, stations: int) -> tuple[np.ndarray, str, float]:
    """Each row's step, the earliest time, and the seconds in a step, which are the commonest interval."""
    seconds, (codes, texts, _) = read_seconds(table, column), table.read([column])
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
    for row in first_row[abs(intervals - np.rint(intervals)) > JITTER][:1]:
        reason = f"this is not a whole number of steps of {usual:g} s after the time before; resample the series"
        raise table.error(row, column, reason)
    return steps.astype(np.int64)[which], texts[codes[first_row[0], 0]], float(times[-1] / steps[-1])
