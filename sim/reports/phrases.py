"""Puts amounts, intervals and differences into words, in the same way for every command."""

import math
from collections.abc import Iterable

from sim.intervals import Estimate
from sim.worlds.descriptions import Metric

MOST_DECIMALS = 5  # a number that needs more is written with an exponent
DIRECTIONS = {"lower": "Lower is better.", "higher": "Higher is better.", "neither": "Neither direction is better."}


def written(estimate: Estimate, sign: str = "") -> str:
    """Writes a mean and its interval, with as many digits as the interval warrants."""
    mean, margin = estimate.mean, estimate.margin
    if math.isnan(mean):
        return ""
    if not margin > 1e-9 * abs(mean):
        return f"{mean:{sign}.4g}" if mean else "0"
    digits = _decimals(margin)
    is_tiny = digits > MOST_DECIMALS
    centre = f"{mean:{sign}.2e}" if is_tiny else f"{mean:{sign}.{digits}f}"
    if not estimate.is_symmetric:
        return f"{centre} ({interval(estimate)})"
    return f"{centre} ± {margin:.0e}" if is_tiny else f"{centre} ± {margin:.{digits}f}"


def interval(estimate: Estimate) -> str:
    """Writes the two ends of an interval, or nothing if it has no width."""
    if not estimate.margin > 1e-9 * abs(estimate.mean):
        return ""
    digits = _decimals(estimate.margin)
    if digits > MOST_DECIMALS:
        return f"{estimate.low:.2e} to {estimate.high:.2e}"
    return f"{estimate.low:.{digits}f} to {estimate.high:.{digits}f}"


def amount(value: float, metric: Metric) -> str:
    """Writes a value with its unit, and a share as a percentage."""
    return percent(value) if metric.is_share else f"{value:.4g} {metric.unit}".strip()


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def is_significant(difference: Estimate) -> bool:
    """Says whether the 95% interval of a difference leaves out 0."""
    return difference.low > 0 or difference.high < 0


def compared(difference: Estimate, metric: Metric, other: str) -> str:
    """Says how a value stands to the `other`, as in "significantly worse than the expert's 51 (+2.1 ± 0.4)".

    `difference` is the value less the other one.
    """
    if math.isnan(difference.mean):
        return f"not comparable with {other}"
    if difference.mean == 0 and not difference.margin > 0:
        return f"the same as {other}"
    if metric.is_share:
        size = f"{written(Estimate(*(100 * value for value in difference)), '+')} points"
    else:
        size = written(difference, "+")
    if metric.better == "neither":
        side = "higher" if difference.mean > 0 else "lower"
    else:
        side = "worse" if metric.sign * difference.mean > 0 else "better"
    if math.isnan(difference.margin):
        return f"{side} than {other} ({size}; it takes more episodes to tell whether that is significant)"
    if is_significant(difference):
        return f"significantly {side} than {other} ({size})"
    return f"not significantly different from {other} ({size})"


def meaning(name: str, metric: Metric | None) -> str:
    """Explains the metric with the key `name` in a line. `metric` is its world's description of it, if there is one."""
    if metric is None:
        return f"The run holds no description of `{name}` from its world's `metrics`, so lower is taken as better."
    explanation = f"{sentence(metric.meaning)} " if metric.meaning else ""
    key = "" if metric.title == name else f" Its key is `{name}`."
    return f"{explanation}{DIRECTIONS[metric.better]}{key}"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].removesuffix('.')}."


def listed(items: Iterable[str]) -> str:
    """Joins words as in "a, b and c"."""
    words = list(items)
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def _decimals(margin: float) -> int:
    return max(0, 1 - math.floor(math.log10(margin)))
