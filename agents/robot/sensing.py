"""The inputs that a robot can give its GNN."""

import torch
from torch import Tensor

from agents.program import Readings
from agents.robot.neighbours import Features, Threat
from agents.sensing import Sensing
from gnn.inbox import Inbox


class PaperSensing(Sensing):
    """Gives the paper's six features: the sums of v_i − v_j, r/‖r‖⁴ and r/‖r‖² over those heard."""

    features = 6
    shared = ("state",)

    def __init__(self, dt: float) -> None:
        self.function = Features(dt)

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        assert inbox is not None
        return inbox.sum(self.function, readings["state"])


class ApproachSensing(Sensing):
    """Gives three numbers on how many were heard and how long ago, the mean of v_i − v_j, and the summed `Threat`.

    All but the first three are zero in a flock that is aligned and well spaced.
    """

    features = 11
    shared = ("state",)

    def __init__(self, dt: float) -> None:
        self.threat = Threat(dt)

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        assert inbox is not None
        state = readings["state"]
        count = inbox.count()
        share = 1 / count.clamp(min=1)
        disagreement = (count * state - inbox.sum("state"))[:, 2:] * share
        with torch.no_grad():  # gradients through near misses are large and point nowhere useful
            threat = inbox.sum(self.threat, state.detach())
            age = inbox.sum(lambda heard: heard.age) * share
        trust = [(count == 0).to(state.dtype), 1 / (1 + count), age / (2 + age)]
        return torch.cat([*trust, disagreement, 2 * threat], 1)
