"""Link models in which a number may be a range, `{between: [low, high]}`, drawn anew for each episode."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

from pydantic import ValidationInfo

from sim.links import LINK_MODELS
from sim.links.model import LinkModel
from sim.section import refuse

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True)
class Ranged:
    """`model` has the low end of each range. `ranges` is by field name, and whole numbers are drawn as such."""

    model: LinkModel
    ranges: dict[str, tuple[Any, Any]]

    @classmethod
    def validate(cls, values: Any, info: ValidationInfo) -> Ranged:
        if isinstance(values, Ranged):
            return values
        given = values if isinstance(values, dict) else {}
        ends = {key: value["between"] for key, value in given.items() if isinstance(value, dict) and "between" in value}
        for key, pair in ends.items():
            if len(given[key]) != 1 or not isinstance(pair, list | tuple) or len(pair) != 2:
                refuse(key, "a range is written {between: [low, high]}")
        if not ends:
            return cls(LINK_MODELS.validate(values, info), {})
        choices = product(*ends.values())
        low, *_, high = [LINK_MODELS.validate(given | dict(zip(ends, corner, strict=True)), info) for corner in choices]
        names = {field.alias or name: name for name, field in type(low).model_fields.items()}
        ranges = {names[key]: (getattr(low, names[key]), getattr(high, names[key])) for key in ends}
        for key, (least, most) in zip(ends, ranges.values(), strict=True):
            if type(least) not in (int, float) or least > most:
                refuse(key, "a range runs from a number up to a larger one")
        return cls(low, ranges)

    def dump(self) -> dict[str, Any]:
        fields = type(self.model).model_fields
        ranges = {fields[name].alias or name: {"between": list(ends)} for name, ends in self.ranges.items()}
        return self.model.model_dump(mode="json", by_alias=True) | ranges

    def draw(self, random: np.random.Generator) -> LinkModel:
        drawn = {
            name: int(random.integers(low, high + 1)) if isinstance(low, int) else random.uniform(low, high)
            for name, (low, high) in self.ranges.items()
        }
        return self.model.model_copy(update=drawn)
