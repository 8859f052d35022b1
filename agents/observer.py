"""A program that decides nothing: its output is what the node can know, for a policy that lives outside."""

from collections.abc import Sequence

import torch
from torch import Tensor

from agents.neighbour_table import NeighbourTable
from agents.program import Program, Readings
from agents.sensing import Sensing
from gnn.inbox import Fields, Inbox


class Observer(Program):
    """Gives the own `sensors`, the `sensing`, and the mean of the `say` numbers that those heard have `said`.

    With no `sensing`, it gives in its place the number of those heard and the mean of their sensors.
    The policy puts what a node is to say into its memory. With a `table`, its slots follow in the last columns.
    """

    acts = False

    def __init__(
        self, sensing: Sensing | None, sensors: Sequence[str], say: int, table: NeighbourTable | None = None
    ) -> None:
        super().__init__()
        self.sensing = sensing
        self.sensors = sensors
        self.say = say
        self.table = table

    def start(self, readings: Readings) -> Fields:
        return {"said": readings[self.sensors[0]].new_zeros(len(readings["node"]), self.say)} if self.say else {}

    def message(self, readings: Readings, memory: Fields) -> Fields:
        if self.sensing is None:
            return {name: readings[name] for name in self.sensors} | memory
        return self.sensing.message(readings) | memory

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        count = inbox.count()

        def mean(field: str) -> Tensor:
            return inbox.sum(field) / count.clamp(min=1)

        own = [readings[name] for name in self.sensors]
        heard = [count, *map(mean, self.sensors)] if self.sensing is None else [self.sensing(readings, inbox)]
        parts = [*own, *heard, *map(mean, memory)]
        if self.table is not None and (fields := list(self.message(readings, memory))):
            parts.append(self.table(readings, inbox, fields).flatten(1))
        return memory, torch.cat(parts, 1)
