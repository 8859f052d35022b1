"""Recognises a table's header, and finds a column by the names that people give it."""

import re
from collections.abc import Sequence

from sim.readers.tables.cells import is_number, is_word

SENDER = ("sender", "source", "src", "from", "origin", "tx", "transmitter")
RECEIVER = ("receiver", "target", "dst", "dest", "to", "destination", "rx")
LATITUDE = ("latitude", "lat")
LONGITUDE = ("longitude", "lon", "long", "lng")
NODE = ("node", "station", "sensor", "label", "id", "name")
TIME = ("time", "datetime", "timestamp", "t", "seconds", "date")
DELIVERY = ("delivery", "pdr", "delivered", "prr", "probability", "received", "success")
KNOWN = frozenset((*SENDER, *RECEIVER, *LATITUDE, *LONGITUDE, *NODE, "time", "datetime", "delivery", "weight"))


def plain_name(name: str) -> str:
    """Strips a column's name of its case, its unit, and a final `node` or `id`: `From Node ID` becomes `from`."""
    without_unit = re.split(r"[(\[]", name)[0]
    letters = re.sub(r"[\W_]+", "", without_unit).casefold()
    letters = letters.removesuffix("id") or letters
    return letters.removesuffix("node") or letters


def words(name: str, apart: Sequence[str] = ()) -> list[str]:
    """Splits a column's name into lower-case words and numbers: `FromBus_1` gives `from`, `bus` and `1`.

    A word of `apart` is also split off the end of a longer one, as `bus` is off `fbus`.
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    if apart:
        spaced = re.sub(rf"({'|'.join(apart)})(?=(?:id)?(?![a-z]))", r" \1 ", spaced)
    return re.findall(r"[^\W\d_]+|\d+|°", spaced)


def find_column(names: Sequence[str], wanted: Sequence[str]) -> int | None:
    """Returns the column that has one of the `wanted` names, which are in order of preference, or None."""
    plain_names = [plain_name(name) for name in names]
    return next((plain_names.index(name) for name in wanted if name in plain_names), None)


def counts_up(cells: list[str]) -> bool:
    """Tells whether the cells count up from 0 or from 1, as the names of columns that nobody named do."""
    return any(cells == [str(start + k) for k in range(len(cells))] for start in (0, 1))


def heads_numbers(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Tells whether `row` looks like a header: it has no number, and one of its words stands above numbers."""
    if any(map(is_number, row)):
        return False
    for column, name in enumerate(row):
        cells = [other[column] for other in below if column < len(other)]
        if is_word(name) and any(map(is_number, cells)) and not any(map(is_word, cells)):
            return True
    return False
