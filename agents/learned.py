"""A GNN as a node program, on either schedule."""

from typing import cast

from torch import Tensor

from agents.program import Program, Readings
from agents.sensing import Sensing
from gnn.inbox import Fields, Inbox
from gnn.layers import LAYERS
from gnn.network import Network


class Gnn(Program):
    """Runs a world's sensing, and then a network on what that gives."""

    def __init__(self, sensing: Sensing, network: Network) -> None:
        super().__init__()
        self.sensing = sensing
        self.network = network
        self.shift = network.shift
        self.schedule = network.schedule
        self.compiles = all(type(layer) in LAYERS.values() for layer in network.layers)

    def inputs(self, readings: Readings, inbox: Inbox | None) -> Tensor:
        """Gives the network's input, [rows, features], as the sensing makes it."""
        inputs = self.sensing(readings, inbox)
        if inputs.shape[1:] != (self.sensing.features,):
            found = f"{type(self.sensing).__name__} gave a tensor of shape {list(inputs.shape)}"
            raise ValueError(f"{found}, and its `features` promises [rows, {self.sensing.features}]")
        return inputs

    def for_layers(self, readings: Readings, inbox: Inbox) -> Inbox:
        """Gives the inbox that the layers read: with the sensing's edge features, if one of them takes those."""
        return self.sensing.with_edges(readings, inbox) if self.network.takes_edges else inbox


class DelayedGnn(Gnn):
    """Sends one message a step, with the present readings and each layer's shifted signals of the step before."""

    def start(self, readings: Readings) -> Fields:
        return self.network.start(len(readings["node"]))

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return self.sensing.message(readings) | self.network.send(memory)

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        inputs = self.inputs(readings, inbox)
        return self.network.step(inputs, memory, self.for_layers(readings, inbox), readings["node"])


class RoundsGnn(Gnn):
    """Takes a round for the shared readings, if there are any, and then a round for each hop of each layer."""

    def __init__(self, sensing: Sensing, network: Network) -> None:
        super().__init__(sensing, network)
        self.sensing_hops = 1 if sensing.shared or not network.hops else 0
        self.hops = self.sensing_hops + network.hops

    def message(self, readings: Readings, memory: Fields) -> Fields:
        if readings.hop < self.sensing_hops:
            return self.sensing.message(readings)
        offer = self.network.offer(self._work(readings, memory), readings.hop - self.sensing_hops)
        if self.network.takes_edges:  # an inbox lasts for one round, so what they are made from is sent again
            return self.sensing.message(readings) | offer
        return offer

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor | None]:
        if readings.hop < self.sensing_hops:
            work = self.network.begin(self.inputs(readings, inbox))
        else:
            hop = readings.hop - self.sensing_hops
            work = self.network.hop(
                self._work(readings, memory), self.for_layers(readings, inbox), readings["node"], hop
            )
        return ({}, work["output"]) if "output" in work else (work, None)

    def layouts(self, readings: Readings) -> list[dict[str, int]]:
        (first,) = super().layouts(readings)
        again = first if self.network.takes_edges and self.sensing_hops else {}
        return [first, *(again | {field: layer.offer_width} for field, layer in self.network.talkers)]

    def _work(self, readings: Readings, memory: Fields) -> Fields:
        return memory if readings.hop else self.network.begin(self.inputs(readings, None))


def gnn_program(sensing: Sensing, network: Network) -> Gnn:
    """Gives the program that runs the network on its schedule, or the sensing's own if it has one."""
    if sensing.outputs is not None:
        return cast(Gnn, sensing.program(network))
    return (DelayedGnn if network.schedule == "delayed" else RoundsGnn)(sensing, network)


def require_delayed(network: Network, needed_by: str) -> None:
    """Refuses a network on another schedule, for a law that takes one hop in each step."""
    if network.schedule != "delayed":
        raise ValueError(f"{needed_by} needs the schedule 'delayed'")
