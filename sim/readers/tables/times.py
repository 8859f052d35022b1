"""Reads a table's times, which may be numbers in some unit, a spreadsheet's serial days, or dates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import takewhile
from typing import cast

import numpy as np
import pandas as pd

from sim.errors import suggestion
from sim.readers.files import error, quoted
from sim.readers.tables.cells import index_labels, is_number
from sim.readers.tables.columns import TIME, find_column, words
from sim.readers.tables.dates import ORDERS, AmbiguousDateError, parse_dates
from sim.readers.tables.table import Table

SECONDS = {
    "nanoseconds": 1e-9,
    "microseconds": 1e-6,
    "milliseconds": 1e-3,
    "seconds": 1.0,
    "minutes": 60.0,
    "hours": 3600.0,
    "days": 86400.0,
}
FORMATS = (*SECONDS, "spreadsheet", *ORDERS)
SPREADSHEET_DAYS = (20_000, 80_000)  # the years 1954 to 2119
LATEST_EPOCH_SECONDS = 1e11  # the year 5138
_SHORT_UNITS = {"ns": "nanoseconds", "us": "microseconds", "μs": "microseconds", "ms": "milliseconds", "s": "seconds"}
_SHORT_UNITS |= {"sec": "seconds", "min": "minutes", "h": "hours", "hr": "hours", "d": "days"}
_PACKED_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d([0-2]\d([0-5]\d){0,2})?)?")
_PACKED_PATTERN = "%Y%m%d%H%M%S"


@dataclass(frozen=True)
class Times:
    """The times of a table's rows, as `seconds` [rows] from the earliest, and a few words on how they were `read`.

    `origin` is the earliest time: a moment, or a number whose `unit` is so many seconds.
    """

    seconds: np.ndarray
    origin: float | pd.Timestamp
    read: str
    unit: float = 1.0

    def spell(self, seconds: np.ndarray) -> list[str]:
        """Writes times from the origin as numbers in the file's unit, or as ISO date-times."""
        if isinstance(self.origin, pd.Timestamp):
            origin = self.origin.to_pydatetime(warn=False)  # pandas' own intervals may end at 292 years
            return [(origin + timedelta(seconds=since)).isoformat() for since in seconds.tolist()]
        return [f"{self.origin + since / self.unit:.15g}" for since in seconds.tolist()]


def find_time_columns(names: Sequence[str]) -> list[int]:
    """Returns the columns that are named for the time: year, month, day and so on; a date and a clock; one; or none."""
    parts = [find_column(names, [part]) for part in ("year", "month", "day", "hour", "minute", "second")]
    date = find_column(names, ["date"])
    time = find_column(names, TIME)
    clock = find_column(names, ["time", "hour"])
    if date is not None and clock is not None and find_column(names, ["datetime", "timestamp"]) is None:
        return [date, clock]
    if time is not None:
        return [time]
    from_the_year = cast(list[int], list(takewhile(lambda column: column is not None, parts)))
    return from_the_year if len(from_the_year) > 1 else []


def read_times(table: Table, columns: Sequence[int], time_format: str | None = None) -> Times:
    """Reads the time of each row from one column, or from those of `find_time_columns`.

    `time_format` is one of FORMATS or a pattern for `strptime`. Without it, the table must leave no doubt.
    """
    if time_format and time_format not in FORMATS and "%" not in time_format:
        hint = f"{suggestion(time_format, FORMATS)} It may also be a pattern such as '%d/%m/%Y %H:%M'"
        raise error(table.path, None, f"time_format is {quoted(time_format)}; {hint}")
    column = columns[0]
    rows, texts = index_labels(_joined(table, columns))
    if time_format in (*SECONDS, "spreadsheet"):
        return _read_numbers(table, column, time_format)
    if time_format is None and is_number(texts[0]):
        is_packed = all(map(_PACKED_DATE.fullmatch, texts)) and len(set(map(len, texts))) == 1
        if not is_packed or _stated_unit(table, column) == "seconds":
            return _read_numbers(table, column, None)
        time_format = _PACKED_PATTERN[: len(texts[0]) - 2]
    try:
        moments, how = parse_dates(texts, time_format)
    except AmbiguousDateError as cause:
        raise table.error(0, column, f"{quoted(texts[0])} {cause}") from None
    except (ValueError, re.error) as cause:
        raise error(table.path, None, f"time_format {quoted(time_format)} cannot be used: {cause}") from cause
    if moments.hasnans:
        unread = int(moments.isna().argmax())
        reason = f"{quoted(texts[unread])} cannot be read with the other times, as {how}"
        fix = "write it as they are, or give its pattern, as in time_format: '%d/%m/%Y %H:%M'"
        raise table.error(int(np.argmax(rows == unread)), column, f"{reason}; {fix}")
    earliest = int(moments.argmin())
    origin = pd.Timestamp(texts[earliest]) if how == "ISO date-times" else moments[earliest].tz_localize(None)
    return Times((moments - moments[earliest]).total_seconds().to_numpy()[rows], origin, how)


def _joined(table: Table, columns: Sequence[int]) -> np.ndarray:
    """Returns each row's time as one text, [rows]. Several columns are a date and a clock, or from the year down."""
    for column in columns:
        table.read([column])  # refuses an empty cell
    cells = [pd.Series(table.cells[:, column]) for column in columns]
    if len(cells) == 1:
        return table.cells[:, columns[0]]
    if len(cells) == 2 and find_column(table.names, ["month"]) != columns[1]:
        date, clock = cells
        if clock.str.match(r"\d{4}-").all() or date.equals(clock):
            return table.cells[:, columns[1]]  # the time has a date of its own
        if date.str.contains(":").all():
            return table.cells[:, columns[0]]  # the date has a time of its own
        clock = clock.str.replace(r"^(\d\d?)$", r"\1:00", regex=True)
        return (date + " " + clock.str.replace(r"^(\d\d?)(\d\d)$", r"\1:\2", regex=True)).to_numpy(object)
    joined = cells[0]
    for mark, part in zip("--T::", cells[1:], strict=False):
        joined = joined + mark + part.str.zfill(2)
    return joined.to_numpy(object)


def _read_numbers(table: Table, column: int, time_format: str | None) -> Times:
    """Reads times that are numbers: in the unit of the key, or else of the header, or else in seconds."""
    numbers = table.read([], [column]).numbers[:, 0]
    if time_format == "spreadsheet":
        table.refuse_numbers((numbers[:, None] < 0) | (numbers[:, None] > 130_000), [column], "{} is not a serial day")
        seconds = np.rint(numbers * SECONDS["days"])
        origin = pd.Timestamp("1899-12-30") + pd.Timedelta(seconds=seconds.min())
        return Times(seconds - seconds.min(), origin, "a spreadsheet's serial days")
    unit = time_format or _stated_unit(table, column)
    if unit is None:
        _refuse_unlikely_seconds(table, column, numbers)
        unit = "seconds"
    return Times((numbers - numbers.min()) * SECONDS[unit], float(numbers.min()), unit, SECONDS[unit])


def _stated_unit(table: Table, column: int) -> str | None:
    """Returns the unit that the column's name gives, as `time (ms)` and `hour` do."""
    if not table.names:
        return None
    for word in words(table.names[column]):
        for spelling in (word, word + "s", _SHORT_UNITS.get(word)):
            if spelling in SECONDS:
                return spelling
    return None


def _refuse_unlikely_seconds(table: Table, column: int, numbers: np.ndarray) -> None:
    """Refuses numbers with no stated unit that look more like serial days or an epoch's milliseconds."""
    first = quoted(table.cells[0, column])
    if numbers.min() > LATEST_EPOCH_SECONDS:
        raise table.error(0, column, f"{first} is very large for seconds; say, as in time_format: milliseconds")
    intervals = np.diff(np.unique(numbers))
    in_range = SPREADSHEET_DAYS[0] < numbers.min() and numbers.max() < SPREADSHEET_DAYS[1]
    if not in_range or not len(intervals):
        return
    is_called_date = bool(table.names) and "date" in words(table.names[column])
    if is_called_date or np.median(intervals) <= 7:
        fix = "say which with time_format: spreadsheet or time_format: seconds"
        raise table.error(0, column, f"{first} may be a spreadsheet's date, or seconds; {fix}")
