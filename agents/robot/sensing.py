"""The inputs that a robot can give its GNN."""

from typing import NamedTuple

import torch
from torch import Tensor

from agents.program import Readings
from agents.robot.neighbours import Features, Threat, relative_state
from agents.sensing import MovingSensing
from gnn.dense import side_by_side
from gnn.edges import WithEdges
from gnn.inbox import Heard, Inbox


class FlockSensing(MovingSensing):
    """Shares a robot's state. Its edge features are r = p_i − p_j, w = v_i − v_j and the message's age / (1 + age)."""

    edge_features = 5

    def with_edges(self, readings: Readings, inbox: Inbox) -> Inbox:
        return WithEdges(inbox, self._edge, readings["state"])

    def _edge(self, heard: Heard, state: Tensor) -> Tensor:
        return torch.cat([*relative_state(heard, state, self.dt), heard.age / (1 + heard.age)], 1)


class PaperSensing(FlockSensing):
    """Gives the paper's six features: the sums of v_i − v_j, r/‖r‖⁴ and r/‖r‖² over those heard."""

    features = 6

    def __init__(self, dt: float) -> None:
        super().__init__(dt)
        self.function = Features(dt)

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        assert inbox is not None
        return inbox.sum(self.function, readings["state"])


class Approach(NamedTuple):
    """Holds what a robot makes of the states that it heard. All but `trust` are zero in an aligned, well spaced flock.

    trust         three numbers on how many were heard, and how long ago
    disagreement  the mean of v_i − v_j
    threat        the summed `Threat`
    """

    trust: Tensor
    disagreement: Tensor
    threat: Tensor


class ApproachSensing(FlockSensing):
    """Gives a network the numbers of an `Approach`."""

    features = 11

    def __init__(self, dt: float) -> None:
        super().__init__(dt)
        self.threat = Threat(dt)

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        approach = self.sensed(readings, inbox)
        return torch.cat([approach.trust, approach.disagreement, 2 * approach.threat], 1)

    def sensed(self, readings: Readings, inbox: Inbox | None) -> Approach:
        assert inbox is not None
        state = readings["state"]
        count = inbox.count()
        share = count.clamp(min=1).reciprocal()
        disagreement = (count * state - inbox.sum("state"))[:, 2:] * share
        with torch.no_grad():  # gradients through near misses are large and point nowhere useful
            threat = inbox.sum(self.threat, state.detach())
            age = inbox.sum(lambda heard: heard.age) * share
        trust = side_by_side([(count == 0).to(state.dtype), (1 + count).reciprocal(), age / (2 + age)])
        return Approach(trust, disagreement, threat)
