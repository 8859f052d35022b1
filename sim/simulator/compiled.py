"""The step as one compiled graph, which spares a GPU the start of some hundred small operations."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import torch

from sim.devices import without_mixing
from sim.errors import blame_own_code
from sim.simulator.padded import PaddedChannel, PaddedTopology
from sim.simulator.step import BlockSimulator, Rollout, State, StepLog
from sim.simulator.system import System
from sim.simulator.transport import Partition

OLDEST_TORCH = "2.13"  # the compiler of 2.9 cannot trace the step


def obstacle_to_compiling(system: System) -> str | None:
    """Says what keeps the system's step from having fixed shapes, or gives None if nothing does."""
    world = system.world
    if torch.__version__ < OLDEST_TORCH:
        return f"it needs torch {OLDEST_TORCH} or later, and this is {torch.__version__}"
    if not world.compiles or world.nodes < 2:
        return f"the world '{world.kind}' cannot be compiled"
    if not system.program.compiles:
        return f"{type(system.program).__name__} does not set compiles = True"
    for model in system.faults.models:
        if not model.compiles or model.start or model.until is not None:
            return "of the link models only 'loss' can be compiled, and that without p_far, from or until"
    if system.hold:
        return "a controller that holds messages cannot be compiled"
    return "a spectral scale cannot be compiled" if system.scale is None else None


class CompiledSimulator(BlockSimulator):
    """Takes the same step as any other simulator, on padded links, through `torch.compile`."""

    topology: PaddedTopology

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.topology = PaddedTopology(system, self.rows)
        self.channel = PaddedChannel(system, Partition.whole(system.world.nodes))
        self.controller.checks_each_action = False
        self.has_stepped = False

    def step(self, state: State) -> tuple[State, StepLog]:
        """Takes the first step uncompiled. That fills the caches, and says clearly what is wrong with a program."""
        self.topology.prepare(state.step, self.plant.kinematics(state.world, state.step))
        if not self.has_stepped:
            self.has_stepped = True
            return super().step(state)
        # As a number, the round would be compiled into the graph. No part of such a step reads the step's number.
        round = torch.full((), state.round, device=self.system.device)
        try:
            with without_mixing():
                after, log = _compiled()(self, replace(state, step=0, round=round))  # type: ignore[arg-type]
        except Exception as error:
            blame_own_code(error, f"step {state.step}")
        log.state = state
        log.round = state.round
        for transmission in log.transmissions:
            transmission.post.step = state.step
            transmission.post.round = log.round
            log.round += 1 + self.system.wait
        return state.after(log, after.world), log

    def rollout(self, state: State, steps: int, watch: Callable[[StepLog], None] | None = None) -> Rollout:
        """Checks the actions of all steps at the end, since each check makes the host wait for the device."""
        rollout = super().rollout(state, steps, watch)
        assert rollout.trajectory is not None
        actions = rollout.trajectory.actions.detach()
        if not actions.isfinite().all():
            for step, action in enumerate(actions, start=state.step):
                self.controller.require_finite(step, action.flatten(0, 1))
        return rollout


@cache
def _compiled() -> Callable[..., Any]:
    """Gives the compiled step. It is made on first use, since importing the compiler takes seconds."""
    return torch.compile(CompiledSimulator.whole_step)
