"""The node programs of a block, stepping together."""

import math

import torch
from torch import Tensor

from agents.program import Readings
from gnn.inbox import Fields
from sim.draws import Rows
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
        if action is None:
            raise RunError(f"{type(program).__name__} took no action in the last round of step {step}")
        if self.job.faults.outages:
            memory, action = self._frozen(step, before, memory, action)
        require_finite(action, "action", step, self.rows, self.job)
        self.memory, self.action = memory, action
        return action

    def _frozen(self, step: int, before: Fields, memory: Fields, action: Tensor) -> tuple[Fields, Tensor]:
        """Undo the step for the rows that are down."""
        down, idle = (torch.from_numpy(mask[:, None]) for mask in self.job.faults.down(self.rows, step))
        own = (name for name in memory if name not in self.job.program.at_centre)
        memory = memory | {name: torch.where(down, before[name], memory[name]) for name in own}
        last = torch.zeros_like(action) if self.action is None else self.action
        return memory, torch.where(down, last if self.job.world.keeps_actions else last.masked_fill(idle, 0), action)


def require_finite(values: Tensor, what: str, step: int, rows: Rows, job: Job) -> None:
    """Stop the run if any of values [rows, width] is NaN or infinite."""
    if math.isfinite(values.sum().item()):
        return
    for row, _ in (~values.isfinite()).nonzero().tolist()[:1]:
        node, episode = job.world.labels[rows.node[row]], rows.episode[row]
        raise RunError(f"step {step}, node '{node}', episode {episode}: the {what} is not finite")
