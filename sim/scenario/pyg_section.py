"""The section for a model that `gnn.from_pyg` made, or for a function in the user's file that makes one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Literal

from sim.errors import InputError, in_own_code, suggestion
from sim.scenario.arguments import constructor_arguments
from sim.scenario.controllers import GnnSpec
from sim.scenario.own_sections import OwnControllerSpec
from sim.scenario.python_values import Snapshot, copied, is_pyg_model

if TYPE_CHECKING:
    from torch import nn

    from agents.located import FixedPosition, PositionReading
    from agents.program import Program
    from gnn.pyg.model import PygModel
    from gnn.pyg.probe import GraphKind
    from sim.worlds.world import World


class PygSpec(OwnControllerSpec):
    """Runs PyG layers on one of the world's sensings. The schedule is `rounds`, if the sensing allows that."""

    sensing: str | None = None
    schedule: Literal["rounds", "delayed"] | None = None

    reserved: ClassVar = (*OwnControllerSpec.reserved, "sensing", "schedule")
    saved_options: ClassVar = (*OwnControllerSpec.saved_options, "sensing", "schedule")

    @property
    def saved_as(self) -> str:
        return "PygModel"

    def inputs(self) -> int | None:
        if isinstance(self._given, Snapshot):
            width: int | None = self._given.instance.inputs
            return width
        return None if "world" in constructor_arguments(self._given) else self._model().inputs

    def build(self, world: World) -> Program:
        from agents.located import Located
        from gnn import PygError
        from gnn.pyg.calls import Widths

        model = self._model(world=world)
        sensing = world.sensing(self.sensing)
        if model.inputs not in (None, sensing.features):
            offered = ", ".join(f"'{name}' gives {other.features}" for name, other in world.sensings.items())
            raise InputError(f"the first layer takes {model.inputs} features, and of the world's sensings {offered}")
        has_own_program = sensing.outputs is not None
        if model.takes_positions and has_own_program:
            advice = f"give from_pyg edge_attr='sensing', for its {sensing.edge_features} edge features"
            raise InputError(f"sensing: this one makes the network's input itself, with no positions; {advice}")
        position = _position(world, model.options.pos) if model.takes_positions else None
        edges = sensing.edge_features if model.options.edge_attr == "sensing" else 0
        widths = Widths(sensing.features, position.width if position else 0, edges)
        try:
            layers, shift = model.network_layers(_graph_kind(world), widths)
        except PygError as error:
            raise InputError(str(error)) from None
        self._load_weights(model, world)
        wiring = GnnSpec(shift=shift, schedule=self.schedule or (world.schedule if has_own_program else "rounds"))
        program = wiring.around(layers, world, Located(sensing, position) if position else sensing)
        program.model = model
        return program

    def _saved_module(self, program: Program) -> nn.Module:
        return program.get_submodule("model")

    def _model(self, **supplied: Any) -> PygModel:
        try:
            model: PygModel = self._make(**supplied)
        except InputError:
            raise
        except Exception as error:
            raise InputError(in_own_code(error) or f"{type(error).__name__}: {error}") from error
        if not is_pyg_model(model):
            raise InputError(f"the function {self.name} must return gnn.from_pyg(layers), not {type(model).__name__}")
        return copied(model)  # the function may give the same one each time


def _graph_kind(world: World) -> GraphKind:
    from gnn.pyg.probe import GraphKind

    if world.graph is not None:
        return GraphKind.of(world.graph.matrix)
    return GraphKind(directed=world.motion is not None and world.motion.neighbours is not None)


def _position(world: World, reading: bool | str) -> PositionReading | FixedPosition:
    """Finds the named reading, or else where a node learns its own position in this world."""
    import torch

    from agents.located import FixedPosition, PositionReading
    from sim.scenario.readings import position_reading, reading_widths

    widths = reading_widths(world)
    if isinstance(reading, str):
        if reading not in widths:
            raise InputError(f"pos: this world has no reading '{reading}'; {suggestion(reading, widths)}")
        return PositionReading(reading, widths[reading])
    if found := position_reading(world, widths):
        return found
    if world.graph is not None and world.graph.positions is not None:
        return FixedPosition(torch.tensor(world.graph.positions))
    advice = f"give from_pyg pos=NAME, to use one of their readings: {', '.join(widths)}"
    raise InputError(f"the layers take positions, and the nodes of this world know none; {advice}")
