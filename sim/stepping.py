"""A scenario that the user steps by hand."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

import torch

from agents.program import Program
from sim.api import Source
from sim.devices import on_device
from sim.errors import InputError
from sim.scenario.build import build
from sim.scenario.loading import load
from sim.scenario.memory import require_memory
from sim.scenario.schema import Scenario, blamed
from sim.simulator.step import BlockSimulator, State, StepLog
from sim.torch_state import default_torch_modes
from sim.worlds.world import World


class Simulator(BlockSimulator):
    """Steps all nodes and episodes of a scenario, in this process, whatever its `engine`. It takes what `load` takes.

        simulator = sim.Simulator("flocking", {"episodes": 2})
        state, log = simulator.step(simulator.reset())

    With `gradients`, the tensors that it gives can be differentiated by the parameters of `program`.
    The step itself is in `sim.simulator.step`.
    """

    keeps_inboxes = True

    def __init__(
        self, scenario: Source, overrides: Mapping[str, Any] | None = None, *, gradients: bool = False
    ) -> None:
        self.gradients = gradients
        self._build(load(scenario, overrides))

    @property
    def world(self) -> World:
        return self.system.world

    @property
    def program(self) -> Program:
        return self.system.program

    def with_links(self, links: Sequence[Any]) -> Self:
        """Gives a simulator of the same world and controller under other link models. It takes this one's states."""
        other = copy(self)
        other._build(load(self.scenario, {"links": list(links)}), self.world, self.program)
        return other

    def reset(self) -> State:
        with default_torch_modes(), torch.set_grad_enabled(self.gradients), on_device(self.system.device):
            return super().reset()

    def step(self, state: State) -> tuple[State, StepLog]:
        if not isinstance(state, State):
            raise InputError(f"step takes a State, not a {type(state).__name__}; it gives a pair: state, log")
        if state.step >= self.world.steps:
            raise InputError(f"the episode is over after {self.world.steps} steps; world.steps sets its length")
        for name, values in state.world.items():
            if name not in self.world.shared and len(values) != len(self.rows):
                size = f"{self.rows.episodes} episodes of {self.world.nodes} nodes"
                raise InputError(f"the state's '{name}' has {len(values)} rows, and this simulator has {size}")
        with default_torch_modes(), torch.set_grad_enabled(self.gradients), on_device(self.system.device):
            return super().step(state)

    @default_torch_modes()
    def _build(self, scenario: Scenario, world: World | None = None, program: Program | None = None) -> None:
        self.scenario = scenario
        job = build(load(scenario, {"engine": "local", "output.record": False}), world, program)
        with blamed(scenario, "too big"):
            require_memory(replace(job, batch=len(job.episodes)))
        super().__init__(job.placed())
