"""A flocking controller of one's own: steer toward the neighbours' velocity, and away from their positions."""

import torch
from torch import Tensor

from agents.program import Program, Readings
from gnn.inbox import Fields, Heard, Inbox


def away(heard: Heard, own: Tensor) -> Tensor:
    offset = own[:, :2] - heard["state"][:, :2]
    return offset * torch.exp(-20 * offset.square().sum(1, keepdim=True))


class Follow(Program):
    def __init__(self, gain: float = 30.0, push: float = 50.0) -> None:
        super().__init__()
        self.logs = torch.nn.Parameter(torch.tensor([gain, push]).log())  # parameters can be trained

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return {"state": readings["state"]}

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        gain, push = self.logs.exp()
        state = readings["state"]
        count = inbox.count()
        lag = (inbox.sum("state") - count * state)[:, 2:] / count.clamp(min=1)
        return memory, gain * lag + push * inbox.sum(away, state)
