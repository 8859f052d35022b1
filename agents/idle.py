"""The controller that does nothing, which any other must beat."""

import torch
from torch import Tensor

from agents.program import Program, Readings
from gnn.inbox import Fields, Inbox


class Idle(Program):
    """Sends no message, and gives an action of so many zeros."""

    zeros: Tensor

    def __init__(self, actions: int) -> None:
        super().__init__()
        self.register_buffer("zeros", torch.zeros(1, actions))  # as a buffer, it takes the run's dtype

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return {}

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        return memory, self.zeros.repeat(len(readings["node"]), 1)
