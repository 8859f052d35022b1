"""A GNN that speaks only when it has news."""

from collections.abc import Mapping

import torch
from torch import Tensor

from agents.learned import Gnn
from agents.program import Readings
from gnn.inbox import Fields, Inbox

SAID = "said_"  # the memory's fields of this prefix hold what the neighbours now take the node's message to be


class SpeaksOnNews(Gnn):
    """Runs a GNN, and sends its message only if the neighbours would otherwise be too far wrong about it.

    They use its last message again, as the sensing `expects` it to have changed. A number in which the present message
    differs from that by more than its field's `change` is news. A node also speaks in its first step, and in one step
    of `every`, so that new neighbours and those that lost a message catch up. Its number decides in which.
    """

    def __init__(self, gnn: Gnn, change: float | Mapping[str, float], every: int) -> None:
        if gnn.schedule != "delayed":
            raise ValueError("news needs the schedule 'delayed': under 'rounds' a message serves only its own hop")
        super().__init__(gnn.sensing, gnn.network)
        self.gnn = gnn
        self.change = change
        self.every = every

    def start(self, readings: Readings) -> Fields:
        memory = self.gnn.start(readings)
        message = self.gnn.message(readings, memory)
        said = {SAID + name: values.detach() for name, values in message.items()}
        return memory | said | {"steps_taken": torch.zeros_like(readings["node"])}

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return self.gnn.message(readings, memory)

    def sends(self, readings: Readings, memory: Fields) -> Tensor:
        steps = memory["steps_taken"]
        speaks = (steps == 0) | ((steps + readings["node"]) % self.every == 0)
        for name, values in self.message(readings, memory).items():
            change = self.change.get(name) if isinstance(self.change, Mapping) else self.change
            if change is not None:
                speaks = speaks | ((values - memory[SAID + name]).abs().amax(1, keepdim=True) > change)
        return speaks[:, 0]

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor | None]:
        speaks = self.sends(readings, memory)[:, None]
        message = self.message(readings, memory)
        known = {name: torch.where(speaks, values.detach(), memory[SAID + name]) for name, values in message.items()}
        said = {SAID + name: values for name, values in self.sensing.expects(known).items()}
        own = {name: values for name, values in memory.items() if name not in said and name != "steps_taken"}
        own, action = self.gnn.update(readings, own, inbox)
        return own | said | {"steps_taken": memory["steps_taken"] + 1}, action
