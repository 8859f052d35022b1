"""The weights file: safetensors, with a description in its metadata. Reading one takes no torch."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

FORMAT = 1
KEY = "gnn-sim"
TYPES = ("BOOL", "F16", "F32", "F64", "C64", *(f"{sign}{bits}" for sign in "IU" for bits in (8, 16, 32, 64)))


class WeightsError(ValueError):
    """A weights file cannot be used."""


@contextmanager
def read(path: Path | str) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """The description and the arrays. Whatever is then found wrong with them becomes a WeightsError."""
    try:
        with safetensors.safe_open(path, "np") as file:
            metadata = file.metadata() or {}
            types = {name: file.get_slice(name).get_dtype() for name in file.keys()}  # noqa: SIM118
            for name in (name for name in types if types[name] not in TYPES):
                raise WeightsError(f"{path}: {name} is of the type {types[name]}; save it as float32")
            arrays = {name: np.array(file.get_tensor(name)) for name in types}
    except (safetensors.SafetensorError, OSError) as error:
        raise WeightsError(f"{path}: truncated, or not a safetensors file ({error})") from None
    if KEY not in metadata:
        raise WeightsError(f"{path}: not written by gnn-sim; it does not describe its network")
    try:
        description = json.loads(metadata[KEY])
        if description["format"] != FORMAT:
            raise ValueError(f"it has format {description['format']}, and this release reads format {FORMAT}")
        for name, values in arrays.items():
            if not np.isfinite(values).all():
                raise ValueError(f"{name} is not finite")
        yield description, arrays
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError, ArithmeticError) as error:
        raise WeightsError(f"{path}: cannot be used: {error}") from None
