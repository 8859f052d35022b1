"""The names that people give to the columns we look for, and what a number looks like."""

import re
from collections.abc import Sequence

SENDER = ("sender", "source", "src", "from", "origin", "tx", "transmitter")
RECEIVER = ("receiver", "target", "dst", "dest", "to", "destination", "rx")
LATITUDE = ("latitude", "lat")
LONGITUDE = ("longitude", "lon", "long", "lng")
NODE = ("node", "label", "id", "name", "station", "sensor")
TIME = ("time", "datetime", "timestamp", "t", "seconds", "date")
DELIVERY = ("delivery", "pdr", "delivered", "prr", "probability", "received", "success")
KNOWN = frozenset((*SENDER, *RECEIVER, *LATITUDE, *LONGITUDE, *NODE, "time", "datetime", "delivery", "weight"))

_NUMBER = re.compile(r"[-+−]?(\d+(\.\d*|,\d+)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_MISSING = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none", "inf", "-inf", "-", "?"))


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def as_number(cell: str) -> float:
    return float(cell.replace(",", ".").replace("−", "-"))


def is_fraction(cell: str) -> bool:
    """Whether the cell is a number that is not whole, and so more likely a weight than a label."""
    return is_number(cell) and not as_number(cell).is_integer()


def is_word(cell: str) -> bool:
    """Whether the cell could name a column: neither a number nor the mark of a missing one."""
    return not is_number(cell) and cell.lower() not in _MISSING


def counts(cells: list[str]) -> bool:
    """Whether the cells count up from 0 or from 1, as the names of columns that nobody named do."""
    return cells in ([str(start + k) for k in range(len(cells))] for start in (0, 1))


def plain(name: str) -> str:
    """A column's name without its case, its unit, or a `node` or `id` beside it: `From Node ID` gives `from`."""
    letters = re.sub(r"[\W_]+", "", re.split(r"[(\[]", name)[0]).casefold()
    letters = letters.removesuffix("id") or letters
    return letters.removesuffix("node") or letters


def find(names: Sequence[str], wanted: Sequence[str]) -> int | None:
    """The column that bears the earliest of the `wanted` names."""
    plains = [plain(name) for name in names]
    return next((plains.index(name) for name in wanted if name in plains), None)


def heads_numbers(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether `row` is words, one of which stands above a column of numbers."""
    if any(is_number(cell) for cell in row):
        return False
    return any(
        is_word(name) and any(map(is_number, cells)) and not any(map(is_word, cells))
        for column, name in enumerate(row)
        for cells in [[other[column] for other in below if column < len(other)]]
    )
