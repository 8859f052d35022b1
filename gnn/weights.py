"""The weights file: safetensors of a network or of a controller's parameters, described in its metadata."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import nn

from gnn.inbox import Fields
from gnn.layers import LAYERS
from gnn.network import Network
from gnn.shifts import Shift

FORMAT = 1
KEY = "gnn-sim"
TYPES = ("BOOL", "F16", "F32", "F64", "C64", *(f"{sign}{bits}" for sign in "IU" for bits in (8, 16, 32, 64)))


class WeightsError(ValueError):
    """A weights file cannot be used."""


@contextmanager
def read_file(path: Path | str) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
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


@dataclass(frozen=True)
class Weights:
    """A network, the world and sensing that it was made for, and the recipe that trained it."""

    network: Network
    world: str
    sensing: str
    recipe: dict[str, Any] = field(default_factory=dict)

    def save(self, path: Path | str) -> None:
        network, layers = self.network, [layer.settings for _, layer in self.network.stack]
        wiring = {"sensing": self.sensing, "shift": asdict(network.shift), "schedule": network.schedule}
        _write(path, network, {"world": self.world, **wiring, "layers": layers, "recipe": self.recipe})

    @classmethod
    def load(cls, path: Path | str) -> "Weights":
        with read_file(path) as (description, arrays):
            if "program" in description:
                raise ValueError(f"it holds the parameters of the controller {description['program']}, not a network")
            with torch.device("meta"):  # a description that promises more than the file holds allocates nothing
                layers = [LAYERS[settings.pop("kind")](**settings) for settings in description["layers"]]
            network = Network(layers, Shift(**description["shift"]), description["schedule"])
            network.load_state_dict(_tensors(arrays), assign=True)
            return cls(network, description["world"], description["sensing"], description["recipe"])


def save_parameters(path: Path, program: nn.Module, world: str, recipe: dict[str, Any]) -> None:
    """For a controller whose architecture is its own code."""
    _write(path, program, {"world": world, "program": type(program).__name__, "recipe": recipe})


def load_parameters(path: Path, program: nn.Module, world: str) -> None:
    with read_file(path) as (description, arrays):
        found = description.get("program", "a gnn"), description["world"]
        if found != (type(program).__name__, world):
            raise ValueError("it is for {} in the world '{}'".format(*found))
        program.load_state_dict(_tensors(arrays), assign=True)


def _write(path: Path | str, module: nn.Module, description: dict[str, Any]) -> None:
    tensors = {name: values.contiguous().clone() for name, values in module.state_dict().items()}
    Path(path).write_bytes(safetensors.torch.save(tensors, {KEY: json.dumps({"format": FORMAT} | description)}))


def _tensors(arrays: dict[str, np.ndarray]) -> Fields:
    return {name: torch.tensor(values) for name, values in arrays.items()}
