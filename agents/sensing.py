"""How a node turns its readings, and its neighbours', into the input of a GNN."""

import torch
from torch import Tensor

from agents.program import Program, Readings
from gnn.edges import LINK_FEATURES
from gnn.inbox import Fields, Inbox
from gnn.network import Network


class Sensing:
    """Turns a world's readings and messages into the input of a GNN, which is `features` numbers for each node."""

    features: int
    edge_features = LINK_FEATURES  # for each message that was heard, where a layer takes any
    shared: tuple[str, ...] = ()  # the readings that a node must hear from its neighbours first
    adapts_to: tuple[str, ...] = ()  # the world's keys that it allows for, so that weights serve at any value of them
    outputs: int | None = None  # the width of the network's output, where its own `program` makes the action from that

    def message(self, readings: Readings) -> Fields:
        return {name: readings[name] for name in self.shared}

    def expects(self, message: Fields) -> Fields:
        """Gives what a receiver takes a sender's message to be a step later, if no other arrives."""
        return message

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        """Gives the network's input, [rows, features]. Where nothing is `shared` there may be no inbox."""
        raise NotImplementedError

    def with_edges(self, readings: Readings, inbox: Inbox) -> Inbox:
        """Gives the inbox as a `gnn.edges.WithEdges` that makes the `edge_features`, unless they are the link's own."""
        return inbox

    def program(self, network: Network) -> Program:
        """Gives the `Gnn` that turns the network's output into the action. Only a sensing with `outputs` has one."""
        raise NotImplementedError


class MovingSensing(Sensing):
    """Is the sensing of robots that tell each other their `state`, which is a position and then a velocity."""

    shared = ("state",)

    def __init__(self, dt: float) -> None:
        self.dt = dt

    def expects(self, message: Fields) -> Fields:
        position, velocity = message["state"].chunk(2, 1)
        return message | {"state": torch.cat([position + velocity * self.dt, velocity], 1)}


class OwnSignal(Sensing):
    """Gives a node's own reading `signal` to the network, as it is."""

    def __init__(self, features: int) -> None:
        self.features = features

    def __call__(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        return readings["signal"]
