"""The flocking controllers that need no training."""

import torch
from torch import Tensor

from agents.averaging import metropolis
from agents.program import Program, Readings
from agents.robot.neighbours import Repulsion
from gnn.inbox import Fields, Inbox


class Classical(Program):
    """Accelerates by u = −gain · (a velocity error) + repulsion · (the `Repulsion` of those heard)."""

    compiles = True

    def __init__(self, dt: float, gain: float = 1.0, repulsion: float = 1.0) -> None:
        super().__init__()
        self.push = Repulsion(dt)
        self.gain = gain
        self.repulsion = repulsion

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return {"state": readings["state"], **memory}

    def steer(self, state: Tensor, error: Tensor, inbox: Inbox) -> Tensor:
        return self.repulsion * inbox.sum(self.push, state) - self.gain * error


class FlockExpert(Classical):
    """Steers against the velocity error Σ (v_i − v_j), summed over the whole flock."""

    global_information = ("the velocities of all robots", "messages that no link fault reaches")
    centralized = True
    compiles = False

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        state = readings["state"]
        velocity = state[:, 2:]
        totals = inbox.all_sum(torch.cat([velocity, torch.ones_like(velocity[:, :1])], 1))
        return memory, self.steer(state, totals[:, 2:] * velocity - totals[:, :2], inbox)


class Local(Classical):
    """Steers against the velocity error Σ (v_i − v_j), summed over the robots that it heard."""

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        state = readings["state"]
        return memory, self.steer(state, (inbox.count() * state - inbox.sum("state"))[:, 2:], inbox)


class Consensus(Classical):
    """Steers against the velocity error v_i − m_i, where m_i estimates the flock's mean velocity:

    m_i ← m_i + mixing · Σ_{heard j} (m_j − m_i) / (1 + max(deg_i, deg_j))
    """

    def __init__(self, dt: float, gain: float, repulsion: float, mixing: float) -> None:
        super().__init__(dt, gain, repulsion)
        self.mixing = mixing

    def start(self, readings: Readings) -> Fields:
        velocity = readings["state"][:, 2:].contiguous()
        return {"estimate": velocity, "degree": torch.zeros_like(velocity[:, :1])}

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        state = readings["state"]
        degree = inbox.count()
        estimate = memory["estimate"] + self.mixing * inbox.sum(metropolis, memory["estimate"], degree)
        return {"estimate": estimate, "degree": degree}, self.steer(state, state[:, 2:] - estimate, inbox)
