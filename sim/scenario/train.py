"""The `train` section, with the layers of a network that is yet to be trained and the link faults that it meets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    SerializeAsAny,
    ValidationInfo,
    model_validator,
)

from sim.links.model import LinkModel
from sim.registry import Registry
from sim.scenario.controllers import Activation, Wiring
from sim.scenario.own_code import validate_link_model
from sim.scenario.python_values import written
from sim.scenario.studies import AnySpec, InASweep
from sim.section import Count, Kinded, NonNegative, Positive, Probability, Section, Whole, refuse

if TYPE_CHECKING:
    import numpy as np

Width = Annotated[Count, Field(le=4096)]
Taps = Annotated[Count, Field(le=64)]


class LayerSpec(Kinded):
    """Describes a layer to be trained. `features` counts its outputs, which the last layer may leave to the world."""

    features: Width | None = None

    def options(self, edge_features: int) -> dict[str, Any]:
        """Gives the arguments that only this kind of layer has, on a sensing with so many edge features."""
        return self.model_dump(exclude={"kind", "features"})


class FilterSpec(LayerSpec):
    """A graph convolution. With one tap, a dense layer on each node."""

    taps: Taps = 1
    activation: Activation = "none"
    bias: bool = True


class AggregationSpec(LayerSpec):
    """A convolution over each node's own sequence of shifted signals."""

    taps: Taps = 3
    window: Taps = 2
    channels: Width = 16
    activation: Activation = "relu"


class RecurrentSpec(LayerSpec):
    """A gated state on each node, of which `message` numbers are sent."""

    message: Width = 8
    context: Whole = 0
    bias: bool = True


class MessagesSpec(LayerSpec):
    """A learned function of each incoming message."""

    channels: Width = 16
    reduce: Literal["sum", "max"] = "sum"
    activation: Activation = "relu"


class AttentionSpec(LayerSpec):
    """A softmax over those heard, of a learned function of each message and the sensing's edge features."""

    channels: Width = 32
    heads: Width = 4
    message: Width | None = None
    activation: Activation = "relu"

    def options(self, edge_features: int) -> dict[str, Any]:
        return super().options(edge_features) | {"edges": edge_features}


class EdgeVariantSpec(LayerSpec):
    """A weight for each link at each hop. For one fixed graph."""

    taps: Taps = 3
    activation: Activation = "none"


LAYER_KINDS: Registry[LayerSpec] = Registry(
    "layer",
    {
        "filter": f"{__name__}:FilterSpec",
        "aggregation": f"{__name__}:AggregationSpec",
        "recurrent": f"{__name__}:RecurrentSpec",
        "messages": f"{__name__}:MessagesSpec",
        "attention": f"{__name__}:AttentionSpec",
        "edge_variant": f"{__name__}:EdgeVariantSpec",
    },
)


@dataclass(frozen=True)
class Ranged:
    """A link model in which a number may be a range, `{between: [low, high]}`, drawn anew for each episode.

    `model` has the low end of each range. `ranges` is by field name, and whole numbers are drawn as such.
    """

    model: LinkModel
    ranges: dict[str, tuple[Any, Any]]

    @classmethod
    def validate(cls, values: Any, info: ValidationInfo) -> Ranged:
        """Checks a link model at every combination of the ends of its ranges."""
        if isinstance(values, Ranged):
            return values
        given = values if isinstance(values, dict) else {}
        ends = {key: value["between"] for key, value in given.items() if isinstance(value, dict) and "between" in value}
        for key, pair in ends.items():
            if len(given[key]) != 1 or not isinstance(pair, list | tuple) or len(pair) != 2:
                refuse(key, "a range is written {between: [low, high]}")
        if ends:
            first = validate_link_model(given | {key: pair[0] for key, pair in ends.items()}, info)
            ends = {key: pair for key, pair in ends.items() if key not in first.own_ranges}
        if not ends:
            return cls(validate_link_model(values, info), {})
        choices = product(*ends.values())
        low, *_, high = [validate_link_model(given | dict(zip(ends, corner, strict=True)), info) for corner in choices]
        names = {field.alias or name: name for name, field in type(low).model_fields.items()}
        ranges = {names[key]: (getattr(low, names[key]), getattr(high, names[key])) for key in ends}
        for key, (least, most) in zip(ends, ranges.values(), strict=True):
            if type(least) not in (int, float) or least > most:
                refuse(key, "a range runs from a number up to a larger one")
        return cls(low, ranges)

    def dump(self) -> dict[str, Any]:
        """Gives the keys as a scenario writes them."""
        fields = type(self.model).model_fields
        ranges = {fields[name].alias or name: {"between": list(ends)} for name, ends in self.ranges.items()}
        return self.model.model_dump(mode="json", by_alias=True, fallback=written) | ranges

    def draw(self, random: np.random.Generator) -> LinkModel:
        """Gives the model with a value drawn uniformly from each range."""
        drawn = {
            name: int(random.integers(low, high + 1)) if isinstance(low, int) else random.uniform(low, high)
            for name, (low, high) in self.ranges.items()
        }
        return self.model.model_copy(update=drawn)


def _layer(values: Any, info: ValidationInfo) -> Any:
    """Checks a layer, which is a filter unless it names another kind."""
    return LAYER_KINDS.validate({"kind": "filter"} | values if isinstance(values, dict) else values, info)


def _stacks(values: Any) -> Any:
    """Lets one stack of link models stand for a list of one stack."""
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
    """Every so many iterations a batch is rolled out and labelled by the expert, and the latest `batches` are kept.

    The expert controls each episode of the first batch, and then a share that shrinks by `decay`, down to `least`.
    """

    every: Count = 10
    batches: Count = 20
    decay: Probability = 0.9
    least: Probability = 0.5


class Gradients(Section):
    """Says how far back the gradient of the cost reaches. The defaults give the exact gradient.

    window    the weights move after every so many steps, and the episodes go on from there
    readings  whether the gradient passes through the readings, and so through what the messages tell of them
    decay     what the gradient of the world's state is multiplied by at each step back
    """

    window: Count | None = None
    readings: bool = True
    decay: Annotated[Positive, Field(le=1)] = 1.0


class CertificatePenalty(AnySpec):
    """Adds `weight` times the certificate for this set to the loss."""

    weight: Positive


class TrainSpec(Wiring, InASweep):
    """Says how to train a controller. With no `layers`, training starts from the controller's own weights or layers."""

    method: Literal["simulate", "imitate", "supervise"] = "simulate"
    layers: Layers | None = None
    iterations: Count = 500
    batch: Count = 16
    steps: Lengths | None = None
    worlds: list[dict[str, Any]] = []  # changes to the world's keys, at which the iterations take turns
    gradients: Gradients = Field(default_factory=Gradients)
    optimizer: Literal["adam", "muon"] = "adam"
    learning_rate: Positive = 5e-3
    clip: Positive = 1.0
    links: Annotated[list[Stack], BeforeValidator(_stacks, json_schema_input_type=list[Any])] | None = None
    penalties: dict[str, NonNegative] = {}
    lipschitz: NonNegative = 0.0
    certificate: CertificatePenalty | None = None
    interval: tuple[float, float] | None = None
    validation: Validation = Field(default_factory=Validation)
    dagger: Dagger = Field(default_factory=Dagger)

    @model_validator(mode="after")
    def _keys_of_the_method(self) -> Self:
        if self.method == "imitate" and self.worlds:
            refuse("worlds", "imitation learns from the expert of one world")
        if self.method == "imitate" and self.gradients != Gradients():
            refuse("gradients", "imitation takes no gradient through the world")
        return self

    def longest_gradient(self, world_steps: int) -> int:
        """Gives the most steps that one gradient passes through, in a world whose episodes have so many."""
        steps = min(world_steps, max(self.steps or [world_steps]))
        return steps if self.gradients.window is None else min(steps, 2 * self.gradients.window - 1)

    def _items(self) -> Iterator[Any]:
        yield from super()._items()
        yield from (ranged.model for stack in self.links or () for ranged in stack)
