"""The node program: what every controller is."""

import torch
from torch import Tensor, nn

from gnn.inbox import Fields, Inbox
from gnn.network import Schedule
from gnn.shifts import Shift


class Readings(dict[str, Tensor]):
    """A node's own sensors, each [rows, width]. `node` is its number, and `hop` counts the rounds within the step."""

    hop = 0


class Program(nn.Module):
    """A controller, vectorised over rows. A row is a node, and no row may depend on another except through the inbox.

    In each of a step's `hops` rounds every node writes a `message`, then `update`s from its inbox. Both are pure.
    An empty message takes no round.
    """

    hops = 1
    schedule: Schedule = "delayed"
    shift = Shift()
    global_information: tuple[str, ...] = ()  # naming it here unlocks the inbox's `all_sum` and `gather`
    centralized = False  # a centralized controller is a yardstick: link faults do not reach its messages
    acts = True  # False if its output is no action for the world, and so may have any width
    sends_packets = False  # True if its message is the bytes of a whole packet, header included
    compiles = False  # True if it is plain torch on fixed shapes, so that `engine.compile` may take it
    at_centre: tuple[str, ...] = ()  # its memory fields that have a row for each episode, and that no crash freezes

    def start(self, readings: Readings) -> Fields:
        """Gives each node's memory before the first step."""
        return {}

    def message(self, readings: Readings, memory: Fields) -> Fields:
        """Gives what each node tells all of its neighbours."""
        raise NotImplementedError("a program needs a method `message`, which gives {} if it has nothing to say")

    def sends(self, readings: Readings, memory: Fields) -> Tensor:
        """Says whether each node sends its message in this round, as [rows] booleans. A silent node still hears."""
        return torch.ones_like(readings["node"][:, 0], dtype=torch.bool)

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor | None]:
        """Gives the next memory, and in the step's last round also the action [rows, actions]."""
        raise NotImplementedError("a program needs a method `update`")

    def layouts(self, readings: Readings) -> list[dict[str, int]]:
        """Gives the width of each field, for each kind of message that the program sends."""
        return [{name: values.shape[1] for name, values in self.message(readings, self.start(readings)).items()}]
