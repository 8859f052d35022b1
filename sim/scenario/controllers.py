"""The controllers that run in any world. A `gnn` is a weights file, or layers written out in the scenario."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from sim.errors import InputError, suggestion
from sim.registry import Registry
from sim.scenario import bundled
from sim.section import NonNegative, Positive, Section, Steps, either, locate, refuse
from sim.worlds.spec import ControllerSpec

if TYPE_CHECKING:
    from agents.learned import Gnn
    from agents.program import Program
    from agents.sensing import Sensing
    from gnn import Layer
    from sim.worlds.spec import WorldSpec
    from sim.worlds.world import World

CONTROLLERS: Registry[ControllerSpec] = Registry(
    "controller",
    {
        "gnn": f"{__name__}:GnnSpec",
        "idle": f"{__name__}:IdleSpec",
        "exported": "sim.exports.spec:ExportedSpec",
        "detector": "sim.paper.detectors:DetectorSpec",
    },
)

Activation = Literal["none", "relu", "tanh", "abs"]


class IdleSpec(ControllerSpec):
    """Does nothing: it sends no message, and every action is zero."""

    def build(self, world: World) -> Program:
        from agents.idle import Idle

        return Idle(world.actions or 1)


def _listed(values: Any) -> Any:
    """Turns an array or a tensor into lists, and a lone number into a list of one."""
    values = values.tolist() if hasattr(values, "tolist") else values
    return values if isinstance(values, list | tuple | dict) else [values]


def _as_matrices(taps: Any) -> Any:
    """Turns a plain list of taps, for one feature, into matrices of one entry."""
    taps = _listed(taps)
    if isinstance(taps, dict):
        return taps
    matrices = [_listed(tap) for tap in taps]
    plain = not any(isinstance(row, list | tuple) for tap in matrices for row in tap)
    return [[tap] for tap in matrices] if plain and all(len(tap) == 1 for tap in matrices) else matrices


_TAPS = BeforeValidator(_as_matrices, json_schema_input_type=list[float] | list[list[list[float]]])


class WrittenLayer(Section):
    """Computes σ(Σ_k S^k X taps[k] + bias). `taps` is [K][in][out], or a plain list for one feature."""

    taps: Annotated[list[list[list[float]]], Field(min_length=1), _TAPS]
    bias: Annotated[list[float], BeforeValidator(_listed)] | None = None
    activation: Activation = "none"

    @model_validator(mode="after")
    def _rectangular(self) -> Self:
        inputs = {len(tap) for tap in self.taps}
        outputs = {len(row) for tap in self.taps for row in tap}
        if len(inputs) != 1 or len(outputs) != 1 or 0 in inputs | outputs:
            refuse("taps", "must be [K][in][out], with every tap a matrix of the same size")
        if self.bias is not None and {len(self.bias)} != outputs:
            refuse("bias", f"has {len(self.bias)} entries, and the layer has {outputs.pop()} outputs")
        return self


def _name_or_file(name: Any, info: ValidationInfo) -> str | Path:
    if not isinstance(name, str | Path):
        raise ValueError("must be a bundled name or a .safetensors path")
    if name in bundled.weights():
        return name
    if not Path(name).suffix and len(Path(name).parts) == 1:
        raise ValueError(f"'{name}' is no .safetensors path, nor bundled; {suggestion(str(name), bundled.weights())}")
    return locate(Path(name), info)


def trained_with(weights: Path | None) -> dict[str, Any]:
    """Reads a weights file's description. That of a bad file is empty: building the controller says what is wrong."""
    from gnn.weights_file import WeightsError, read_description

    try:
        return {} if weights is None else read_description(weights)
    except WeightsError:
        return {}


def world_of_training(weights: Path | None) -> dict[str, Any]:
    """Reads the world's keys from the recipe in a weights file. Weights that were saved by hand have none.

    A number that `train.worlds` varied is the largest that training met.
    """
    match trained_with(weights).get("recipe"):
        case {"world": dict(world), "train": {"worlds": [_, *_] as changes}}:
            met = [world | change for change in changes if isinstance(change, dict)]
            numbers = {key: [one[key] for one in met if isinstance(one[key], int | float)] for key in world}
            return world | {key: max(values) for key, values in numbers.items() if values}
        case {"world": dict(world)}:
            return world
    return {}


class Wiring(Section):
    """Says what a network senses and how it shifts. What is left open comes from its weights, or else the world."""

    shift: Literal["adjacency", "mean", "laplacian", "normalized", "renormalized"] | None = None
    scale: Annotated[Positive | Literal["spectral"], either("a positive number", "spectral")] | None = None
    schedule: Literal["rounds", "delayed"] | None = None
    sensing: str | None = None

    def wiring(self) -> dict[str, Any]:
        """Gives those of the four keys that are not left open."""
        return {key: getattr(self, key) for key in Wiring.model_fields if getattr(self, key) is not None}


class NewsSpec(Section):
    """A node speaks if a number has changed by more than `change`, and otherwise in one step of `every`.

    `change` may be given by the message's field. Those that are then left out make no news.
    """

    change: Annotated[NonNegative | dict[str, NonNegative], either("a number", "a number for each field")]
    every: Annotated[Steps, Field(ge=1)] = 5


class GnnSpec(Wiring, ControllerSpec):
    """A graph neural network: trained `weights`, or `layers` written out."""

    weights: Annotated[str | Path, BeforeValidator(_name_or_file)] | None = None
    layers: Annotated[list[WrittenLayer], Field(min_length=1)] | None = None
    extrapolate: bool = False
    news: NewsSpec | None = None

    trainable: ClassVar = True

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.weights and self.layers:
            refuse("layers", "give either 'layers' or 'weights', not both")
        if self.news and "hold" in self.model_fields_set and self.hold < self.news.every - 1:
            refuse("hold", f"must be at least {self.news.every - 1}, the steps for which a node with no news is silent")
        for number, (before, after) in enumerate(pairwise(self.layers or ()), start=1):
            given = len(before.taps[0][0])
            taken = len(after.taps[0])
            if given != taken:
                refuse(f"layers.{number}.taps", f"takes {taken} features, and the layer before gives {given}")
        return self

    def within(self, world: WorldSpec) -> Self:
        """Fills in the world's bundled weights, and the `hold` and `wait` that the weights were trained with."""
        section = self if self.layers else self.model_copy(update={"weights": self.weights or world.default_weights()})
        description = trained_with(section._weights_file)
        if self.schedule in (None, description.get("schedule")):  # each option belongs to one schedule
            left_open = {"hold", "wait"} - self.model_fields_set
            section = section.model_copy(update={option: description.get(option, 0) for option in left_open})
        if self.news:
            section = section.model_copy(update={"hold": max(section.hold, self.news.every - 1)})
        return section.with_stated(self.model_fields_set)

    def files(self) -> Iterator[Path]:
        yield from super().files()
        if isinstance(self.weights, str) and self._weights_file is not None:
            yield self._weights_file

    def training_world(self) -> dict[str, Any]:
        return {} if self.extrapolate else world_of_training(self._weights_file)

    def inputs(self) -> int | None:
        from gnn.weights_file import read_file

        if self.layers:
            return len(self.layers[0].taps[0])
        if self._weights_file is None:
            return None
        with self._stored() as path, read_file(path) as (description, _):
            return int(description["layers"][0]["inputs"]) if "layers" in description else None

    def build(self, world: World) -> Gnn:
        from gnn import Filter, Weights

        if self.layers:
            written = [Filter.from_taps(layer.taps, layer.bias, layer.activation) for layer in self.layers]
            return self.around(written, world)
        if not self.weights:
            raise InputError("a gnn needs 'weights' or 'layers'; `gnn-sim train` makes weights from a train section")
        with self._stored() as path:
            stored = Weights.load(path)
        if stored.world != world.kind:
            raise InputError(f"weights: {self.weights} is for the world '{stored.world}', not '{world.kind}'")
        network = stored.network
        own = {"shift": network.shift.kind, "scale": network.shift.scale, "schedule": network.schedule}
        settled = self.model_copy(update=own | {"sensing": stored.sensing} | self.wiring())
        return settled.around([layer for _, layer in network.stack], world)

    def around(self, layers: Sequence[Layer], world: World, sensing: Sensing | None = None) -> Gnn:
        """Makes the controller that runs these layers with this section's wiring, or on another `sensing`."""
        from agents.learned import gnn_program
        from agents.news import SpeaksOnNews
        from gnn import Network, Shift

        sensing = sensing or world.sensing(self.sensing)
        shift = Shift(self.shift or "adjacency", self.scale or 1.0)
        try:
            for layer in layers:
                layer.require(world.graph and world.graph.matrix)
            network = Network(layers, shift, self.schedule or world.schedule)
        except ValueError as error:
            raise InputError(str(error)) from None
        if network.inputs != sensing.features:
            raise InputError(f"the first layer takes {network.inputs} features, and the world gives {sensing.features}")
        for number, layer in enumerate(layers):
            if layer.edge_features not in (0, sensing.edge_features):
                takes = f"layer {number} takes {layer.edge_features} edge features"
                raise InputError(f"{takes}, and the sensing gives {sensing.edge_features}")
        if sensing.outputs not in (None, network.outputs):
            raise InputError(f"the last layer gives {network.outputs} numbers, and the sensing takes {sensing.outputs}")
        if sensing.outputs is None and world.actions not in (None, network.outputs):
            raise InputError(f"the last layer gives {network.outputs} features, and an action has {world.actions}")
        try:
            program = gnn_program(sensing, network)
            return program if self.news is None else SpeaksOnNews(program, self.news.change, self.news.every)
        except ValueError as error:
            raise InputError(str(error)) from None

    def filled(self, program: Program, world: World) -> Self:
        sensing = next(name for name, sensing in world.sensings.items() if sensing is program.sensing)
        settled = {"shift": program.shift.kind, "scale": program.shift.scale, "schedule": program.schedule}
        return self.model_copy(update=settled | {"sensing": sensing})

    def trained(self, program: Program, world: World, path: Path, recipe: dict[str, Any]) -> Self:
        from agents.learned import Gnn
        from gnn import Weights

        assert isinstance(program, Gnn)
        section = self.filled(program, world).model_copy(update={"weights": Path(path.name), "layers": None})
        weights = Weights(program.network, world.kind, str(section.sensing), recipe, hold=self.hold, wait=self.wait)
        weights.save(path)
        return section

    @property
    def _weights_file(self) -> Path | None:
        """Gives the file of the weights. A new world may name bundled weights that have yet to be trained."""
        return bundled.weights().get(self.weights) if isinstance(self.weights, str) else self.weights

    @contextmanager
    def _stored(self) -> Iterator[Path]:
        """Gives the weights file, and turns what is then found wrong with it into an InputError."""
        from gnn.weights_file import WeightsError

        if self._weights_file is None:
            raise InputError(f"weights: '{self.weights}' has not been trained yet")
        try:
            yield self._weights_file
        except WeightsError as error:
            raise InputError(str(error)) from None
