"""The section of a user's own `Program` class."""

from pathlib import Path
from typing import Any, ClassVar, Self

import torch

from agents.program import Program
from gnn.weights import WeightsError, load_parameters, save_parameters
from sim.errors import InputError
from sim.section import InputFile
from sim.worlds.spec import ControllerSpec
from sim.worlds.world import World


class OwnProgramSpec(ControllerSpec):
    """Its keys are the `arguments` of the class that is `made`, and the `weights` that a training of it wrote."""

    weights: InputFile | None = None

    trainable: ClassVar = True
    made: ClassVar[Any]
    arguments: ClassVar[tuple[str, ...]]
    wants_world: ClassVar[bool]

    def build(self, world: World) -> Program:
        arguments = {name: getattr(self, name) for name in self.arguments}
        if self.wants_world:
            arguments["world"] = world
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)  # so that untrained parameters are the same in every run
            program: Program = self.made(**arguments)
        if self.weights is not None:
            try:
                load_parameters(self.weights, program, world.kind)
            except WeightsError as error:
                raise InputError(str(error)) from None
        return program

    def trained(self, program: Program, world: World, path: Path, recipe: dict[str, Any]) -> Self:
        save_parameters(path, program, world.kind, recipe)
        return self.model_copy(update={"weights": Path(path.name)})
