"""The keys that a tuning may move, and the scale on which it moves each."""

import math
from dataclasses import dataclass
from typing import Any

from sim.engines.job import Job
from sim.errors import InputError, suggestion
from sim.scenario.schema import Scenario
from sim.scenario.studies import TuneSpec
from sim.section import Between

REACH = 30  # by default a key may become so many times its starting value
DIGITS = 3


@dataclass(frozen=True)
class KeyRange:
    """Maps 0 to 1 onto a key's range: evenly near zero, and in the logarithm beyond a tenth of its starting value."""

    start: float
    low: float
    high: float
    is_whole: bool

    def value_at(self, place: float) -> float:
        """Gives the key's value at a place from 0 to 1, as a whole number or to DIGITS digits."""
        low, high = self._stretched(self.low), self._stretched(self.high)
        value = self._unit * math.sinh(low + place * (high - low))
        rounded = round(value) if self.is_whole else float(f"{value:.{DIGITS}g}")
        return min(max(rounded, self.low), self.high)

    def place_of(self, value: float) -> float:
        """Gives the place, from 0 to 1, at which the key is nearest to this value."""
        low, high = self._stretched(self.low), self._stretched(self.high)
        return min(max((self._stretched(value) - low) / (high - low), 0), 1)

    @property
    def _unit(self) -> float:
        """The size below which the steps are even. A narrow range is even throughout."""
        width = self.high - self.low
        if width <= 3 * abs(self.start):
            return width
        unit = abs(self.start) / 10 or min(1, width / REACH)
        return max(unit, 1) if self.is_whole else unit

    def _stretched(self, value: float) -> float:
        return math.asinh(value / self._unit)


def search_space(scenario: Scenario, job: Job, spec: TuneSpec) -> dict[str, KeyRange]:
    """Gives those of the controller's keys that the section names, or else all that hold numbers that matter."""
    controller = scenario.controller
    numbers = controller.numbers()
    schemas = type(controller).model_json_schema().get("properties", {})
    ranges = spec.keys
    if ranges is None:
        may_hold = job.program.schedule == "delayed" and bool(scenario.links) and not job.program.centralized
        ranges = dict.fromkeys(name for name in numbers if name != "wait" and (name != "hold" or may_hold))
    found = {}
    for name, given in ranges.items():
        if name not in numbers:
            raise InputError(f"the controller has no number '{name}'; {suggestion(name, numbers)}")
        found[name] = _key_range(name, numbers[name], given, schemas.get(name, {}))
    if not found:
        raise InputError(f"the controller '{controller.name}' has no numbers to tune")
    return found


def _key_range(name: str, start: float, given: Between | None, schema: dict[str, Any]) -> KeyRange:
    """Takes the given range, or else as much of the usual one as the key's JSON schema allows."""
    is_whole = isinstance(start, int)
    if given is not None:
        low, high = given.between
        if low == high:
            raise InputError(f"a range runs from a number up to a larger one, and not from {low:g} to {high:g}")
        if is_whole and math.ceil(low) >= math.floor(high):
            raise InputError(f"'{name}' is a whole number, and from {low:g} to {high:g} there are not two to try")
    else:
        limits = next((one for one in schema.get("anyOf", ()) if one.get("type") in ("number", "integer")), schema)
        far = REACH * (abs(start) or 1)
        low = -far if start < 0 else 0
        low = max(low, limits.get("minimum", low))
        if "exclusiveMinimum" in limits:
            low = max(low, limits["exclusiveMinimum"] + (1 if is_whole else abs(start) / REACH**2))
        high = min(far, limits.get("maximum", far), 0.999 * limits.get("exclusiveMaximum", math.inf))
    if is_whole:
        return KeyRange(start, math.ceil(low), math.floor(high), is_whole)
    return KeyRange(start, low, high, is_whole)
