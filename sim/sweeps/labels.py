"""Names the values of a sweep, for its tables and figures."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from sim.errors import InputError
from sim.scenario.labels import label_of
from sim.scenario.python_values import names_an_object, written


def labelled(values: list[Any] | dict[str, Any]) -> dict[str, Any]:
    """Gives an axis's values by their labels. Objects from Python that look alike are numbered: `Follow #2`."""
    if isinstance(values, dict):
        return values
    labels = [label_of(value) for value in values]
    totals = Counter(labels)
    seen: Counter[str] = Counter()
    by_label = {}
    for label, value in zip(labels, values, strict=True):
        seen[label] += 1
        is_numbered = totals[label] > 1 and names_an_object(written(value))
        by_label[f"{label} #{seen[label]}" if is_numbered else label] = value
    if len(by_label) < len(values):
        raise InputError("two of its values look alike; drop one, or name them: {first: ..., second: ...}")
    return by_label


def described(labels: Mapping[str, str]) -> str:
    """Names a combination by its label on each axis."""
    return ", ".join(f"{key}={label}" for key, label in labels.items())
