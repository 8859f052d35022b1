"""Divides the times of a series into steps, which are equally long or else calendar months."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sim.readers.files import error
from sim.readers.tables.table import Table
from sim.readers.tables.times import SECONDS, Times

MAX_CELLS = 100_000_000
JITTER = 0.01  # the share of a step by which a time may be off, so that a decimal such as 0.333 finds its step
MONTH = 365.2425 / 12 * SECONDS["days"]
MONTH_JITTER = 4 * SECONDS["days"]  # the same day of two months is never further from a whole number of mean months


class Steps(NamedTuple):
    """Holds the step of each row [rows], the mean seconds in a step, and each step's time from the first [steps]."""

    of_rows: np.ndarray
    dt: float
    seconds: np.ndarray


def find_steps(table: Table, column: int | None, clock: Times, stations: int) -> Steps:
    """Takes the commonest interval between the times in `column` for the step. With no column, a step is a second."""
    times, first_row, which = np.unique(clock.seconds, return_index=True, return_inverse=True)
    if len(times) == 1:
        raise error(table.path, None, "a series needs more than one time")
    months = _months(times) if isinstance(clock.origin, pd.Timestamp) else None
    intervals = np.diff(times if months is None else months, prepend=0)
    usual = 1.0 if column is None else pd.Series(intervals[1:]).mode()[0]
    step = f"{usual:g} {'s' if months is None else 'months'}"
    steps = np.rint(intervals / usual).cumsum()
    if (steps[-1] + 1) * stations > MAX_CELLS:
        size = f"{steps[-1] + 1:,.0f} steps of {step} for {stations:,} stations"
        raise table.error(first_row[-1], column or 0, f"this makes {size}, and the limit is {MAX_CELLS:,} in all")
    off_step = abs(intervals / usual - np.rint(intervals / usual)) > JITTER
    if off_step.any():
        reason = f"this is not a whole number of steps of {step} after the time before; resample the series"
        raise table.error(first_row[off_step.argmax()], column or 0, reason)

    steps = steps.astype(np.int64)
    dt = float(times[-1] / steps[-1])
    seconds = np.arange(steps[-1] + 1) * dt
    if months is not None:
        seconds = _calendar_seconds(pd.Timestamp(clock.origin), int(usual), len(seconds))
        seconds[steps] = times  # the file's own dates may be each month's last day, or its middle
    return Steps(steps[which], dt, seconds)


def _calendar_seconds(origin: pd.Timestamp, months: int, count: int) -> np.ndarray:
    """Returns the seconds from `origin` to each of `count` dates that are so many `months` apart."""
    dates = (origin + pd.DateOffset(months=months * number) for number in range(count))
    return np.array([date.timestamp() - origin.timestamp() for date in dates])


def _months(times: np.ndarray) -> np.ndarray | None:
    """Returns the ascending `times` in whole months, or None if they are not months apart, or are evenly spaced."""
    months = np.rint(times / MONTH)
    is_even = not (times % np.diff(times).min()).any()  # every 28 or 30 days is not every month
    if is_even or np.diff(months).min() == 0 or abs(times - months * MONTH).max() > MONTH_JITTER:
        return None
    return months
