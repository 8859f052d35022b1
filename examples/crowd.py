"""The robots of spread.py, with what a GNN needs to learn there: a sensing, and a penalty that keeps them apart."""

import torch
from spread import Spread
from torch import Tensor

from agents.program import Readings
from agents.sensing import Sensing
from gnn.edges import WithEdges
from gnn.inbox import Fields, Heard, Inbox
from sim.worlds.territory import NearPairs
from sim.worlds.world import Penalty, Trajectory


def offset(heard: Heard, own: Tensor) -> Tensor:
    return heard["position"] - own


class NearestGoal(Sensing):
    """Gives the way to the nearest goal and the robot's velocity. An attention layer also sees where each sender is."""

    shared = ("position",)
    features = 4
    edge_features = 2

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        ways = readings["map"].unflatten(1, (-1, 2)) - readings["position"].unsqueeze(1)
        nearest = ways.norm(dim=2, keepdim=True).argmin(1, keepdim=True)
        return torch.cat([ways.take_along_dim(nearest, 1).squeeze(1), readings["velocity"]], 1)

    def with_edges(self, readings: Readings, inbox: Inbox) -> Inbox:
        return WithEdges(inbox, offset, readings["position"])


def crowding(trajectory: Trajectory) -> Tensor:
    return trajectory.states["overlap"].sum()


class Crowd(Spread):
    sensings = {"nearest_goal": NearestGoal()}
    action_scale = 3.0

    def contacts(self, state: Fields, pairs: NearPairs) -> Fields:
        return super().contacts(state, pairs) | {"overlap": pairs.sum(1 - pairs.distance / self.contact_range)}

    def penalties(self) -> dict[str, Penalty]:
        return {"crowding": crowding}
