"""Turns dates as people write them into moments, and never guesses which number is the day and which the month."""

import re

import numpy as np
import pandas as pd

ORDERS = ("day-first", "month-first")
_NUMERIC = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)(?![\d./])[,T]?\s*(.*)")
_YEAR_FIRST = re.compile(r"\d{4}[./-](0?[1-9]|1[0-2])[./-]\d|\d{4}(0[1-9]|1[0-2])\d\d[ T]")
_MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_OFFSET = re.compile(r"\d[T ]\d[\d:.]*\s*[+-]\d")
_ZONE_NAME = re.compile(r"\d\s*([AP]M\s*)?(?!UTC|GMT)[A-Z]{3,5}$")


class AmbiguousDateError(ValueError):
    """The dates can be read in two ways. The message follows the first date, and names the key that settles it."""


def parse_dates(texts: list[str], time_format: str | None) -> tuple[pd.DatetimeIndex, str]:
    """Returns the moments in UTC, with NaT for a text that cannot be read, and a few words on how they were read.

    `time_format` is a pattern for `strptime`, one of ORDERS, or None.
    """
    if time_format and time_format not in ORDERS:
        return _parse(texts, time_format), f"dates of the pattern {time_format}"
    if _NUMERIC.fullmatch(texts[0]):
        found = [_NUMERIC.fullmatch(text) for text in texts]
        order = time_format or _find_order([match for match in found if match])
        return _parse([_year_first(match, order) if match else "" for match in found], "mixed"), f"{order} dates"
    moments = _parse(texts, "ISO8601")
    if not moments.hasnans:
        return moments, "ISO date-times"
    return _parse([text if _is_plain(text) else "" for text in texts], "mixed"), "dates"


def _parse(texts: list[str], pattern: str) -> pd.DatetimeIndex:
    """Parses the texts, except those that pandas would misread: words such as `now`, and zones such as `CST`."""
    kept = [text if re.search(r"\d", text) and not _ZONE_NAME.search(text) else "" for text in texts]
    # pandas 2 gives a time that has no zone the offset of the time before it, so those with an offset go last.
    order = np.argsort([bool(_OFFSET.search(text)) for text in kept], kind="stable")
    moments = pd.to_datetime([kept[index] for index in order], format=pattern, utc=True, errors="coerce")
    return moments[np.argsort(order)].as_unit("us")  # in nanoseconds, an interval may not exceed 292 years


def _is_plain(text: str) -> bool:
    """Tells whether a text is a whole date in a certain order: it starts with its year, or names its month."""
    names_month = _MONTH_NAME.search(text) and len(re.findall(r"(?<![\d:])\d+(?![\d:])", text)) > 1
    return bool(names_month or _YEAR_FIRST.match(text))


def _find_order(dates: list[re.Match[str]]) -> str:
    """Returns the one of ORDERS that the numbers above 12 show."""
    firsts, seconds, lasts = ({date[part] for date in dates} for part in (1, 2, 3))
    if len(dates[0][3]) == 2 and len(lasts) > len(firsts) and max(map(int, seconds)) <= 12:
        raise AmbiguousDateError("may start or end with its year; give its pattern, as in time_format: '%y/%m/%d'")
    if max(map(int, firsts)) > 12:
        return "day-first"
    if max(map(int, seconds)) > 12:
        return "month-first"
    fix = "say which with time_format: day-first or time_format: month-first"
    raise AmbiguousDateError(f"may start with the day or with the month; {fix}")


def _year_first(date: re.Match[str], order: str) -> str:
    """Rewrites a date with its year first, or as nothing if it has no such month. Two digits mean 1969 to 2068."""
    day, month = (date[1], date[2]) if order == "day-first" else (date[2], date[1])
    year = int(date[3])
    if year < 100:
        year += 1900 if year >= 69 else 2000
    return f"{year}-{month:0>2}-{day:0>2} {date[4]}".strip() if 1 <= int(month) <= 12 else ""
