"""The `train` section."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, SerializeAsAny, ValidationInfo

from sim.controllers.learned import Wiring
from sim.section import Count, NonNegative, Positive, Probability, Section
from sim.training.layers import LAYER_KINDS, LayerSpec
from sim.training.ranges import Ranged


def _layer(values: Any, info: ValidationInfo) -> Any:
    return LAYER_KINDS.validate({"kind": "filter"} | values if isinstance(values, dict) else values, info)


def _stacks(values: Any) -> Any:
    """One stack of link models stands for a list of one."""
    return [values] if isinstance(values, list) and not any(isinstance(item, list) for item in values) else values


def _several(values: Any) -> Any:
    return values if isinstance(values, list | tuple) else [values]


Stack = list[
    Annotated[
        Ranged, PlainValidator(Ranged.validate, json_schema_input_type=dict[str, Any]), PlainSerializer(Ranged.dump)
    ]
]
Lengths = Annotated[
    list[Count], Field(min_length=1), BeforeValidator(_several, json_schema_input_type=Count | list[Count])
]
Layers = Annotated[list[Annotated[SerializeAsAny[LayerSpec], BeforeValidator(_layer)]], Field(min_length=1)]


class Validation(Section):
    """The network is tried on these many episodes of its own every so many iterations, and the best is kept."""

    episodes: Count = 64
    every: Count = 50


class Dagger(Section):
    """Every so many iterations a batch is flown and labelled by the expert, and the latest `batches` are kept.

    The expert flies each episode of the first batch, and then a share that shrinks by `decay`, down to `least`.
    """

    every: Count = 10
    batches: Count = 20
    decay: Probability = 0.9
    least: Probability = 0.5


class TrainSpec(Wiring):
    """How to train a GNN. With no `layers`, training starts from the controller's own weights or layers."""

    method: Literal["simulate", "imitate", "supervise"] = "simulate"
    layers: Layers | None = None
    iterations: Count = 500
    batch: Count = 16
    steps: Lengths | None = None
    optimizer: Literal["adam", "muon"] = "adam"
    learning_rate: Positive = 5e-3
    clip: Positive = 1.0
    links: Annotated[list[Stack], BeforeValidator(_stacks, json_schema_input_type=list[Any])] | None = None
    penalties: dict[str, NonNegative] = {}
    lipschitz: NonNegative = 0.0
    interval: tuple[float, float] | None = None
    per_combination: bool = False  # in a sweep, whether each combination trains a controller of its own
    validation: Validation = Field(default_factory=Validation)
    dagger: Dagger = Field(default_factory=Dagger)

    def files(self) -> Iterator[Path]:
        return (path for stack in self.links or () for ranged in stack for path in ranged.model.files())
