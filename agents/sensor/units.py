"""The change from the field's standard deviation to a station's own, and back.

A station by the sea may swing half as far as one inland. Each in its own unit, the two have much the same anomaly.
"""

from torch import Tensor

from agents.program import Readings


def in_own_unit(readings: Readings) -> Readings:
    """Gives the readings with the `value` and the `noise` divided by the station's `deviation`."""
    scaled = Readings(readings | {name: readings[name] / readings["deviation"] for name in ("value", "noise")})
    scaled.hop = readings.hop
    return scaled


def in_field_unit(estimate: Tensor, readings: Readings) -> Tensor:
    """Multiplies an estimate by the station's `deviation`, in such a way that a reading comes back without rounding."""
    value = readings["value"]
    deviation = readings["deviation"]
    return value + deviation * (estimate - value / deviation)
