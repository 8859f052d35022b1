"""Runs episodes for training, and decides how far back a gradient reaches in them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from torch import Tensor

from gnn.inbox import Fields
from sim.engines.job import Job
from sim.scenario.train import Gradients
from sim.simulator.compiled import CompiledSimulator
from sim.simulator.step import BlockSimulator, State, StepLog
from sim.worlds.world import Trajectory


def closed_loop(job: Job, steps: int) -> Trajectory:
    """Runs the first steps of the job's episodes."""
    return next(windows(job, steps, Gradients()))


def windows(job: Job, steps: int, gradients: Gradients) -> Iterator[Trajectory]:
    """Runs the first steps of the job's episodes, a window at a time. No gradient passes from one window to another.

    Steps that would not fill a last window are shared among the others.
    """
    simulator = (CompiledTrainingSimulator if job.compiled else TrainingSimulator)(job)
    simulator.gradients = gradients
    state = simulator.reset()
    count = max(1, steps // (gradients.window or steps))
    for window in np.array_split(np.arange(steps), count):
        rollout = simulator.rollout(state, len(window))
        assert rollout.trajectory is not None
        yield rollout.trajectory
        state = _detached_state(rollout.state)


class TrainingSimulator(BlockSimulator):
    """Takes the same steps as any simulator. Only the gradients through them differ."""

    gradients: Gradients

    def control(self, state: State) -> StepLog:
        if self.gradients.readings:
            return super().control(state)
        log = super().control(replace(state, world=_detached(state.world)))
        return replace(log, state=state)

    def advance(self, log: StepLog, action: Tensor) -> State:
        state = super().advance(log, action)
        if self.gradients.decay == 1:
            return state
        world = {name: _with_scaled_gradient(values, self.gradients.decay) for name, values in state.world.items()}
        return replace(state, world=world)


class CompiledTrainingSimulator(CompiledSimulator, TrainingSimulator):
    """Compiles those steps, and their gradients."""


def _with_scaled_gradient(values: Tensor, factor: float) -> Tensor:
    if not values.requires_grad:
        return values
    view = values.view_as(values)  # the world may hand on the same tensor, whose other uses must not be scaled
    view.register_hook(lambda gradient: factor * gradient)
    return view


def _detached(fields: Fields) -> Fields:
    return {name: values.detach() if values.requires_grad else values for name, values in fields.items()}


def _detached_state(state: State) -> State:
    action = None if state.action is None else state.action.detach()
    buffer = state.buffer.with_tables(_detached)
    return replace(state, world=_detached(state.world), memory=_detached(state.memory), action=action, buffer=buffer)
