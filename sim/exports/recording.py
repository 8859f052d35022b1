"""A few steps of the simulator, against which an export is fitted and checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnn.inbox import Fields
from gnn.network import Schedule
from sim.engines.job import Job
from sim.exports.packets import Layout, PacketField
from sim.links.model import Fate, LinkModel
from sim.scenario.readings import position_reading
from sim.simulator.inbox import messages_heard
from sim.simulator.step import BlockSimulator, StepLog

STEPS = 20
NODES = 4
LOSS = {"kind": "loss", "p": 0.2}
DELAY = {"kind": "delay", "rounds": 1, "from": STEPS // 2}  # so that a node meets more than one age


@dataclass(frozen=True)
class Delivery:
    """Holds a message that reached a node, and the `round` in which it was sent."""

    sender: int
    round: int
    message: Fields
    strength: float = 0.0


def links_to_record(links: Sequence[LinkModel], schedule: Schedule) -> list[Any]:
    """Gives faults under which an exported node must act exactly as a simulated one. Of `links`, it keeps any radio."""
    radios = [model for model in links if isinstance(model, Fate) and model.gives_strength]
    return [*radios, LOSS, DELAY] if schedule == "delayed" else [*radios, LOSS]


class Recording:
    """Holds the first steps of a job of one episode, whose links are those of `links_to_record`."""

    def __init__(self, job: Job) -> None:
        self.job = job
        simulator = BlockSimulator(job)
        simulator.keeps_inboxes = True
        self.logs: list[StepLog] = []
        simulator.rollout(simulator.reset(), min(STEPS, job.world.steps), self.logs.append)
        self.actions = torch.stack([job.world.limited(log.action) for log in self.logs])  # [steps, nodes, actions]
        self.position = position_reading(job.world, {name: len(row) for name, row in self.readings(0, 0).items()})
        self.action_range = float(self.actions.max().clamp(min=0) - self.actions.min().clamp(max=0)) or 1.0

    def layouts(self) -> list[Layout]:
        """Gives the layout of each hop's message, at full precision."""
        log = self.logs[0]
        controller = log.simulator.controller
        readings = controller.readings(log.readings)
        memory = log.state.memory
        layouts = []
        for hop, inbox in enumerate(log.inboxes):
            readings.hop = hop
            message, _ = controller.message(readings, memory, 0)
            fields = [PacketField(name, values.shape[1], values.dtype) for name, values in message.items()]
            layouts.append(Layout([field for field in fields if field.width]))
            memory, _ = controller.update(readings, memory, inbox, 0)
        return layouts

    def heard(self) -> Tensor:
        """Gives the most messages that each node had in one inbox, [nodes]."""
        return torch.cat([inbox.count() for log in self.logs for inbox in log.inboxes], 1).amax(1).long()

    def nodes(self, most: int) -> list[int]:
        """Chooses a few nodes below the number `most`, from one that heard the most to one that heard the least."""
        order = self.heard()[:most].argsort(descending=True, stable=True)
        return order[np.unique(np.linspace(0, len(order) - 1, NODES).astype(int))].tolist()

    def readings(self, step: int, node: int) -> Fields:
        return {name: values[node] for name, values in self.logs[step].readings.items()}

    def deliveries(self, step: int, hop: int, node: int) -> list[Delivery]:
        """Lists the messages that arrived in a hop. Those that the node still held from before are not among them."""
        hops = self.job.program.hops
        facts, fields = messages_heard(self.logs[step].inboxes[hop], node)
        deliveries = []
        for row, (sender, age) in enumerate(zip(facts["sender"].tolist(), facts["age"].tolist(), strict=True)):
            sent = step - age
            if age == self._delay(sent):
                message = {name: values[row] for name, values in fields.items()}
                strength = float(facts["strength"][row]) if "strength" in facts else 0.0
                deliveries.append(Delivery(sender, sent * hops + hop, message, strength))
        return deliveries

    def _delay(self, step: int) -> int:
        return sum(model.longest_delay for _, model in self.job.faults.fates.at(step))
