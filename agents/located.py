"""A sensing that also gives a network the node's own position."""

from dataclasses import dataclass

import torch
from torch import Tensor

from agents.program import Readings
from agents.sensing import Sensing
from gnn.inbox import Fields, Inbox


@dataclass(frozen=True)
class PositionReading:
    """Finds a node's position in the first `width` columns of one of its readings."""

    name: str
    width: int

    def __call__(self, readings: Readings) -> Tensor:
        return readings[self.name][:, : self.width]


class FixedPosition:
    """Tells a node that does not move where it was put. `places` is [nodes, width], and each row reads only its own."""

    def __init__(self, places: Tensor) -> None:
        self.places = places
        self.width = places.shape[1]

    def __call__(self, readings: Readings) -> Tensor:
        return self.places[readings["node"][:, 0]]


class Located(Sensing):
    """Gives the features of another sensing, and then the position."""

    def __init__(self, sensing: Sensing, position: PositionReading | FixedPosition) -> None:
        self.sensing = sensing
        self.position = position
        self.features = sensing.features + position.width
        self.edge_features = sensing.edge_features
        self.shared = sensing.shared
        self.adapts_to = sensing.adapts_to

    def message(self, readings: Readings) -> Fields:
        return self.sensing.message(readings)

    def expects(self, message: Fields) -> Fields:
        return self.sensing.expects(message)

    def with_edges(self, readings: Readings, inbox: Inbox) -> Inbox:
        return self.sensing.with_edges(readings, inbox)

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        features = self.sensing(readings, inbox)
        return torch.cat([features, self.position(readings).to(features.dtype)], 1)
