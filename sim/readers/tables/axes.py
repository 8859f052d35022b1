"""Finds the columns of coordinates in a header, and the unit that their names state."""

from collections.abc import Sequence

from sim.readers.files import quoted
from sim.readers.tables.columns import LATITUDE, LONGITUDE, words
from sim.readers.tables.table import Table
from sim.readers.units import UNIT_OF

_AXES = (("x", "easting"), ("y", "northing"), ("z",))
_FILLERS = frozenset(("coord", "coordinate", "pos", "position", "utm", "in"))


def find_axes(names: Sequence[str]) -> list[int]:
    """Returns the columns of longitude and latitude, or else of x, y and perhaps z, or an empty list."""
    bare_names = [_bare_name(name) for name in names]
    for axes in ((LONGITUDE, LATITUDE), _AXES):
        x, y, *z = (next((bare_names.index(name) for name in axis if name in bare_names), None) for axis in axes)
        if x is not None and y is not None:
            return [x, y, *(column for column in z if column is not None)]
    return []


def stated_units(table: Table, axes: Sequence[int]) -> list[str] | None:
    """Returns the unit of each axis, if the header states that of x or y. An axis with none has that same unit."""
    if not table.names:
        return None
    units = [_stated_unit(table.names[column]) for column in axes]
    common = units[0] or units[1]
    if common is None:
        return None
    filled = [unit or common for unit in units]
    if filled[:2].count("degrees") == 1:
        reason = f"only one of {quoted(table.names[axes[0]])} and {quoted(table.names[axes[1]])} is in degrees"
        raise table.header_error(f"{reason}; state their unit with unit:")
    return filled


def _stated_unit(name: str) -> str | None:
    if _bare_name(name) in (*LATITUDE, *LONGITUDE):
        return "degrees"
    return next((UNIT_OF[word] for word in words(name)[1:] if word in UNIT_OF), None)


def _bare_name(name: str) -> str:
    """Reduces `X (m)`, `x_km` and `pos_x` to `x`."""
    before_bracket = name.replace("[", "(").partition("(")[0]
    return "".join(word for word in words(before_bracket) if word not in UNIT_OF and word not in _FILLERS)
