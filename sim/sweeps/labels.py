"""Names the values of a sweep, for its tables and figures."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sim.errors import InputError
from sim.scenario.python_values import FROM_PYTHON, Snapshot, kind_of, names_an_object, written
from sim.section import Section


def labelled(values: list[Any] | dict[str, Any]) -> dict[str, Any]:
    """Gives an axis's values by their labels. Objects from Python that look alike are numbered: `Follow #2`."""
    if isinstance(values, dict):
        return values
    labels = [_label(value) for value in values]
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


def _label(value: Any) -> str:
    if value is None:
        return "none"
    if isinstance(value, Section):
        return _label(value.stated())
    if isinstance(value, Mapping):
        keys = ", ".join(f"{key}={_label(item)}" for key, item in value.items() if key != "kind")
        return _label(value.get("kind", "")) + (f"({keys})" if keys else "")
    if isinstance(value, list | tuple):
        separator = " + " if any(map(_is_section, value)) else " "
        return separator.join(map(_label, value)) or "none"
    if isinstance(value, Path):
        return value.name
    text = str(value)
    if isinstance(value, Snapshot) or callable(value) or " at 0x" in text:  # an address differs from run to run
        return kind_of(value).removeprefix(FROM_PYTHON)
    return text.rpartition(":")[2] if ".py:" in text else text


def _is_section(value: Any) -> bool:
    return isinstance(value, Mapping | Section | type)
