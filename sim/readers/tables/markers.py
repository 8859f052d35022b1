"""Finds numbers that stand for a missing reading, such as -9999, among those that were measured."""

import re
from collections.abc import Sequence

import numpy as np

_NINES = re.compile(r"-?9{3,}(\.9+)?|-?99\.9+|-99|-(8888+|7777+|6999)")
_FILL_VALUES = (32767, -32767, -32768, 65535, 2147483647, -2147483648, 1e20, -1e20)
COMMON_NUMBERS = (0, -1, -9, 99, 255)  # also ordinary readings, so these must lie much farther out
_LEAST_DISTINCT = 10
_MOST_MARKERS = 3  # at each end of the range


def suspected_markers(numbers: np.ndarray, common: Sequence[float] = ()) -> list[float]:
    """Returns the customary markers of a gap, or `common` numbers, that lie far outside all the other `numbers`."""
    values = np.unique(numbers[np.isfinite(numbers)]).tolist()
    outermost = {*values[:_MOST_MARKERS], *values[-_MOST_MARKERS:]}
    customary = [value for value in sorted(outermost) if _is_customary(value)]
    others = [value for value in values if value not in customary]
    if not others:
        return []
    found = [value for value in customary if _distance(value, others) > 1 or (value < 0 <= others[0])]
    for value in outermost.intersection(common):
        rest = [other for other in others if other != value]
        if len(rest) >= _LEAST_DISTINCT and _distance(value, rest) > 3:
            found.append(value)
    return found


def _is_customary(value: float) -> bool:
    return value in _FILL_VALUES or _NINES.fullmatch(f"{value:.12g}") is not None


def _distance(value: float, others: list[float]) -> float:
    """Returns how far a value lies outside the ascending `others`, in widths of their range."""
    outside = max(others[0] - value, value - others[-1], 0)
    return outside / max(others[-1] - others[0], 1e-300)
