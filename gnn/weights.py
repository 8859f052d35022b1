"""The weights file: safetensors, with a description of the network in its metadata."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from gnn.layers import LAYERS
from gnn.network import Network
from gnn.shifts import Shift

FORMAT = 1
KEY = "gnn-sim"


class WeightsError(ValueError):
    """A weights file cannot be used."""


@dataclass(frozen=True)
class Weights:
    """A network, the world and sensing that it was made for, and the recipe that trained it."""

    network: Network
    world: str
    sensing: str
    recipe: dict[str, Any] = field(default_factory=dict)

    def save(self, path: Path | str) -> None:
        description = {
            "format": FORMAT,
            "world": self.world,
            "sensing": self.sensing,
            "shift": asdict(self.network.shift),
            "schedule": self.network.schedule,
            "layers": [layer.settings for _, layer in self.network.stack],
            "recipe": self.recipe,
        }
        tensors = {name: values.contiguous() for name, values in self.network.state_dict().items()}
        Path(path).write_bytes(safetensors.torch.save(tensors, {KEY: json.dumps(description)}))

    @classmethod
    def load(cls, path: Path | str) -> "Weights":
        try:
            with safetensors.safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
                tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        except (safetensors.SafetensorError, OSError) as error:
            raise WeightsError(f"{path}: truncated, or not a safetensors file ({error})") from None
        if KEY not in metadata:
            raise WeightsError(f"{path}: not written by gnn-sim; it does not describe its network")
        try:
            description = json.loads(metadata[KEY])
            if description["format"] != FORMAT:
                raise ValueError(f"it has format {description['format']}, and this release reads format {FORMAT}")
            network = _rebuild(description, tensors)
            return cls(network, description["world"], description["sensing"], description["recipe"])
        except (ValueError, LookupError, TypeError, RuntimeError, ArithmeticError) as error:
            raise WeightsError(f"{path}: cannot be read: {error}") from None


def _rebuild(description: dict[str, Any], tensors: dict[str, torch.Tensor]) -> Network:
    for name, values in tensors.items():
        if not values.isfinite().all():
            raise ValueError(f"{name} is not finite")
    with torch.device("meta"):  # a description that promises more than the file holds allocates nothing
        layers = [LAYERS[settings.pop("kind")](**settings) for settings in description["layers"]]
    torch.nn.ModuleDict({"layers": torch.nn.ModuleList(layers)}).load_state_dict(tensors, assign=True)
    return Network(layers, Shift(**description["shift"]), description["schedule"])
