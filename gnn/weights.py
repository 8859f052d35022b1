"""Saves and loads trained weights: those of a network, or the parameters of a controller that is its own code."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import nn

from gnn.inbox import Fields
from gnn.layers import LAYERS
from gnn.network import Network
from gnn.shifts import Shift
from gnn.weights_file import FORMAT, KEY, read_file


@dataclass(frozen=True)
class Weights:
    """Holds a network, the world and sensing that it was made for, and the recipe that trained it.

    `hold` and `wait` are the receiver's options during that training.
    """

    network: Network
    world: str
    sensing: str
    recipe: dict[str, Any] = field(default_factory=dict)
    hold: int = 0
    wait: int = 0

    def save(self, path: Path | str) -> None:
        """Writes the weights file."""
        description = {
            "world": self.world,
            "sensing": self.sensing,
            "shift": asdict(self.network.shift),
            "schedule": self.network.schedule,
            "hold": self.hold,
            "wait": self.wait,
            "layers": [layer.settings for _, layer in self.network.stack],
            "recipe": self.recipe,
        }
        _write(path, self.network, description)

    @classmethod
    def load(cls, path: Path | str) -> "Weights":
        """Reads a weights file. Raises WeightsError."""
        with read_file(path) as (description, arrays):
            if "program" in description:
                raise ValueError(f"it holds the parameters of the controller {description['program']}, not a network")
            with torch.device("meta"):  # a description that promises more than the file holds allocates nothing
                layers = [LAYERS[settings.pop("kind")](**settings) for settings in description["layers"]]
            network = Network(layers, Shift(**description["shift"]), description["schedule"])
            network.load_state_dict(_tensors(arrays), assign=True)
            return cls(
                network=network,
                world=description["world"],
                sensing=description["sensing"],
                recipe=description["recipe"],
                hold=description.get("hold", 0),
                wait=description.get("wait", 0),
            )


def save_parameters(path: Path, program: nn.Module, world: str, settings: dict[str, Any]) -> None:
    """Writes the parameters of a controller whose architecture is its own code.

    `settings` says how they were trained: the `recipe`, `hold`, `wait` and the constructor's `arguments`.
    """
    _write(path, program, {"world": world, "program": type(program).__name__, **settings})


def load_parameters(path: Path, program: nn.Module, world: str) -> None:
    """Gives a controller the parameters that were saved for its class in this world. Raises WeightsError."""
    with read_file(path) as (description, arrays):
        saved_for = description.get("program", "a gnn")
        if saved_for != type(program).__name__ or description["world"] != world:
            raise ValueError(f"it is for {saved_for} in the world '{description['world']}'")
        program.load_state_dict(_tensors(arrays), assign=True)


def _write(path: Path | str, module: nn.Module, description: dict[str, Any]) -> None:
    tensors = {name: values.contiguous().clone() for name, values in module.state_dict().items()}
    metadata = {KEY: json.dumps({"format": FORMAT} | description)}
    Path(path).write_bytes(safetensors.torch.save(tensors, metadata))


def _tensors(arrays: dict[str, np.ndarray]) -> Fields:
    return {name: torch.tensor(values) for name, values in arrays.items()}
