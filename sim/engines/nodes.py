"""The node programs of a block, stepping together."""

import math

import numpy as np
import torch
from torch import Tensor

from agents.kernel import kernel
from agents.program import Readings
from gnn.inbox import Fields
from sim.draws import Rows
from sim.engines.bookmark import Bookmark, restored_rows, saved_rows
from sim.engines.chunk import Snapshot
from sim.engines.job import Job
from sim.engines.medium import Medium
from sim.errors import RunError


class Nodes:
    """Holds each row's memory, and runs its program against a medium."""

    def __init__(self, job: Job, medium: Medium) -> None:
        self.job, self.medium, self.rows = job, medium, medium.rows
        self.numbers = torch.from_numpy(self.rows.node).long()[:, None]
        self.memory: Fields | None = None
        self.action: Tensor | None = None

    def step(self, step: int, sensed: Fields, kinematics: Tensor | None) -> Tensor:
        """All rounds of one step. Returns the actions, [rows, width]."""
        program, readings = self.job.program, Readings(sensed, node=self.numbers)
        before = memory = program.start(readings) if self.memory is None else self.memory
        self.medium.connect(step, kinematics)
        for readings.hop in range(program.hops):
            inbox = self.medium.exchange(program.message(readings, memory))
            memory, action = program.update(readings, memory, inbox)
        if action is None or self.action is None:
            action = self._checked(action)
        if self.job.faults.outages:
            memory = self._frozen(step, before, memory)
            action = unless_down(self.job, self.rows, step, action, self.action)
        require_finite(action, "action", step, self.rows, self.job)
        self.memory, self.action = memory, action
        return action

    def save(self) -> Snapshot:
        assert self.memory is not None and self.action is not None
        centre = {name: self.memory[name].numpy() for name in self.job.program.at_centre}
        own = {name: values for name, values in self.memory.items() if name not in centre}
        return {"memory": saved_rows(self.rows, own) | {"action": self.action.numpy()}, "centre": centre}

    def restore(self, bookmark: Bookmark) -> None:
        table, centre = bookmark.snapshot["memory"], bookmark.snapshot.get("centre", {})
        self.memory = restored_rows(table) | {name: torch.tensor(values) for name, values in centre.items()}
        self.action = torch.tensor(table["action"])

    def _checked(self, action: Tensor | None) -> Tensor:
        name, width = type(self.job.program).__name__, self.job.world.actions
        if action is None:
            raise RunError(f"{name} took no action in the last round of a step")
        wanted = [len(self.rows), width if width and self.job.program.acts else action.shape[-1]]
        if list(action.shape) != wanted or action.dtype != self.job.dtype:
            found = f"shape {list(action.shape)} and {action.dtype}"
            raise RunError(f"{name} gave an action of {found}; it must be {wanted} and {self.job.dtype}")
        return action

    def _frozen(self, step: int, before: Fields, memory: Fields) -> Fields:
        """Undo the step for the rows that are down."""
        down = torch.from_numpy(self.job.faults.down(self.rows, step)[0][:, None])
        own = (name for name in memory if name not in self.job.program.at_centre)
        return memory | {name: torch.where(down, before[name], memory[name]) for name in own}


def unless_down(job: Job, rows: Rows, step: int, action: Tensor, last: Tensor | None) -> Tensor:
    """The action, where a sleeping row repeats its last one and a crashed row takes none."""
    down, idle = job.faults.down(rows, step)
    last = torch.zeros_like(action) if last is None else last
    if not job.world.keeps_actions and np.count_nonzero(idle):
        last = last.masked_fill(torch.from_numpy(idle[:, None]), 0)
    return torch.where(torch.from_numpy(down[:, None]), last, action)


def require_finite(values: Tensor, what: str, step: int, rows: Rows, job: Job) -> None:
    """Stop the run if any of values [rows, width] is NaN or infinite."""
    if (row := _first_not_finite((values.detach() if values.requires_grad else values).numpy())) >= 0:
        node, episode = job.world.labels[rows.node[row]], rows.episode[row]
        raise RunError(f"step {step}, node '{node}', episode {episode}: the {what} is not finite")


@kernel
def _first_not_finite(values: np.ndarray) -> int:
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            if not math.isfinite(values[row, column]):
                return row
    return -1
