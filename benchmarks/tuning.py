"""Tunes a classical controller over lists of values."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

Settings = dict[str, Any]


def best_settings(
    choices: Mapping[str, Sequence[Any]], start: Settings, cost: Callable[[Settings], float], reach: int = 2
) -> Settings:
    """From the `start`, moves one setting at a time by up to `reach` places in its list, until no move helps."""

    @cache
    def cost_of(values: tuple[Any, ...]) -> float:
        return cost(dict(zip(choices, values, strict=True)))

    best = tuple(start[name] for name in choices)
    while True:
        before = best
        for number, values in enumerate(choices.values()):
            place = values.index(best[number])
            near = values[max(0, place - reach) : place + reach + 1]
            best = min([best, *((*best[:number], value, *best[number + 1 :]) for value in near)], key=cost_of)
        if best == before:
            return dict(zip(choices, best, strict=True))
