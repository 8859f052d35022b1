"""Reads a weights file: safetensors, with a description in JSON in its metadata. This needs no torch."""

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
RECEIVER_OPTIONS = ("hold", "wait")
MOST_ROUNDS = 10**6


class WeightsError(ValueError):
    """A weights file cannot be used."""


def read_description(path: Path | str) -> dict[str, Any]:
    """Reads what a file says about its weights. The entries `hold`, `wait` and `arguments` may be absent."""
    with _opened(path) as file:
        metadata = file.metadata() or {}
    if KEY not in metadata:
        raise WeightsError(f"{path}: not written by gnn-sim; it does not describe its network")
    with _blamed_on(path):
        description: dict[str, Any] = json.loads(metadata[KEY])
        if description["format"] != FORMAT:
            raise ValueError(f"it has format {description['format']}, and this release reads format {FORMAT}")
        for option in RECEIVER_OPTIONS:
            rounds = description.get(option, 0)
            if type(rounds) is not int or not 0 <= rounds <= MOST_ROUNDS:
                raise ValueError(f"its {option} is {rounds!r:.40}, and not a number of rounds")
        if not isinstance(description.get("arguments", ""), str):
            raise ValueError("its arguments are not text")
    return description


@contextmanager
def read_file(path: Path | str) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """Gives a file's description and arrays. Whatever is then found wrong with them becomes a WeightsError."""
    with _opened(path) as file:
        arrays = {}
        for name in file.keys():  # noqa: SIM118
            dtype = file.get_slice(name).get_dtype()
            if dtype not in TYPES:
                raise WeightsError(f"{path}: {name} is of the type {dtype}; save it as float32")
            arrays[name] = np.array(file.get_tensor(name))
    description = read_description(path)
    with _blamed_on(path):
        for name, values in arrays.items():
            if not np.isfinite(values).all():
                raise ValueError(f"{name} is not finite")
        yield description, arrays


@contextmanager
def _opened(path: Path | str) -> Iterator[Any]:
    try:
        with safetensors.safe_open(path, "np") as file:
            yield file
    except (safetensors.SafetensorError, OSError) as error:
        raise WeightsError(f"{path}: truncated, or not a safetensors file ({error})") from None


@contextmanager
def _blamed_on(path: Path | str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError, ArithmeticError) as error:
        raise WeightsError(f"{path}: cannot be used: {error}") from None
