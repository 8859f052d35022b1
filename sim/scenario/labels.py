"""Writes the values of a scenario as short labels, for tables and figures."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sim.scenario.python_values import FROM_PYTHON, Snapshot, kind_of
from sim.section import Kinded, Section

SETTING_WIDTH = 40  # characters


def with_settings(section: Kinded) -> str:
    """Names a section with the keys that are not at their defaults, as in `loss(p=0.3)`. Long values are cut short."""
    defaults = {field.alias or name: field.default for name, field in type(section).model_fields.items()}
    settings = {
        key: _shortened(label_of(value))
        for key, value in section.stated().items()
        if key not in defaults or label_of(value) != label_of(defaults[key])
    }
    return label_of(settings | {"kind": section.name})


def label_of(value: Any) -> str:
    """Writes any value of a scenario in a line. A section reads as in `loss(p=0.3)`."""
    if value is None:
        return "none"
    if isinstance(value, Section):
        return label_of(value.stated())
    if isinstance(value, Mapping):
        keys = ", ".join(f"{key}={label_of(item)}" for key, item in value.items() if key != "kind")
        return label_of(value.get("kind", "")) + (f"({keys})" if keys else "")
    if isinstance(value, list | tuple):
        separator = " + " if any(map(_is_section, value)) else " "
        return separator.join(map(label_of, value)) or "none"
    if isinstance(value, Path):
        return value.name
    text = str(value)
    if isinstance(value, Snapshot) or callable(value) or " at 0x" in text:  # an address differs from run to run
        return kind_of(value).removeprefix(FROM_PYTHON)
    return text.rpartition(":")[2] if ".py:" in text else text


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= SETTING_WIDTH else f"{line[:SETTING_WIDTH]}…"


def _is_section(value: Any) -> bool:
    return isinstance(value, Mapping | Section | type)
