"""Objects that a scenario is given from Python: how they are copied, and how they are written into files."""

import copy
import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any, TypeVar

from sim.errors import InputError
from sim.links import LINK_MODELS
from sim.registry import Registry
from sim.scenario.yaml_text import Unquoted
from sim.section import Kinded, Section

Value = TypeVar("Value")

FROM_PYTHON = "python:"  # in a file, this and a name stand for an object that only Python can give
MOST_WRITTEN_ENTRIES = 10_000  # of an array


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Holds a copy of the user's controller or world as it was when it was given. Runs work on copies of this copy."""

    instance: Any


def copied(value: Value, keeping: object = None) -> Value:
    """Copies all that a value holds, except the object `keeping`, so that no run changes it. Raises InputError."""
    try:
        return copy.deepcopy(value, {id(keeping): keeping})
    except Exception as error:
        raise InputError(
            f"each run works on a copy of the {type(value).__name__}, and it cannot be copied ({error}); "
            "give a class whose constructor makes what cannot be copied"
        ) from None


def is_controller_or_world(value: object) -> bool:
    """Says whether the value is an instance of a Program or of a World, or a model from PyG."""
    is_ours = is_instance(value, "agents.program", "Program") or is_instance(value, "sim.worlds.world", "World")
    return is_ours or is_pyg_model(value)


def is_pyg_model(value: object) -> bool:
    """Says whether `gnn.from_pyg` made the value."""
    return is_instance(value, "gnn.pyg.model", "PygModel")


def is_instance(value: object, module: str, name: str) -> bool:
    """Says whether the value is of the class with this name, without importing its module, and so torch."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def with_snapshots(value: Any) -> Any:
    """Replaces each controller or world within nested lists and mappings by its Snapshot."""
    if type(value) is dict:
        return {key: with_snapshots(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(with_snapshots, value))
    return Snapshot(copied(value)) if is_controller_or_world(value) else value


def kind_of(given: Any, registry: Registry[Any] = LINK_MODELS) -> str:
    """Gives the `kind` that files show for a class, a function or an instance: its bundled name, or `python:Name`."""
    if isinstance(given, Snapshot):
        given = given.instance
    named = given if hasattr(given, "__qualname__") else type(given)
    bundled = {place: kind for kind, place in registry.kinds.items()}
    return bundled.get(f"{getattr(named, '__module__', '')}:{named.__qualname__}", FROM_PYTHON + named.__name__)


def written(value: Any) -> Any:
    """Gives a value as YAML and JSON can hold it. What they cannot hold is only named, as `python:Name`.

    A small array becomes `{array: [...], dtype: float64}`, and a small tensor likewise, under `tensor`.
    """
    if value is None or type(value) in (bool, int, str, Unquoted):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, Enum | type):
        return kind_of(value)
    if isinstance(value, Path | str):
        return str(value)
    if isinstance(value, Section):
        kind = {"kind": value.kind or kind_of(value)} if isinstance(value, Kinded) else {}
        return kind | {key: written(item) for key, item in value.stated().items() if key not in kind}
    if isinstance(value, Mapping) and all(isinstance(key, str | int) for key in value):
        return {written(key): written(item) for key, item in value.items()}
    if type(value) in (list, tuple, range):
        return [written(item) for item in value]
    if _is_numpy_number(value):
        return written(value.item())
    return _written_array(value) or kind_of(value)


def names_an_object(text: Any) -> bool:
    """Says whether something that was `written` has a part that only names an object."""
    if isinstance(text, dict):
        return any(map(names_an_object, text.values()))
    if isinstance(text, list):
        return any(map(names_an_object, text))
    return isinstance(text, str) and text.startswith(FROM_PYTHON)


def _is_numpy_number(value: Any) -> bool:
    import numpy as np

    return isinstance(value, np.integer | np.bool_ | np.float16 | np.float32)


def _written_array(value: Any) -> dict[str, Any] | None:
    """Gives None unless the value is a small, dense array or tensor of real numbers."""
    import numpy as np
    import torch

    if type(value) is np.ndarray and value.dtype.kind in "biuf":
        form = "array"
    elif type(value) is torch.Tensor and value.layout == torch.strided and not value.is_complex():
        form = "tensor"
    else:
        return None
    if not 0 < math.prod(value.shape) <= MOST_WRITTEN_ENTRIES:
        return None
    return {form: written(value.tolist()), "dtype": str(value.dtype).removeprefix("torch.")}
