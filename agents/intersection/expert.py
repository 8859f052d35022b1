"""The centralized controller of a city's signals."""

import numpy as np
import torch
from torch import Tensor

from agents.intersection import legs, planner
from agents.intersection.legs import FORECAST, PHASES, Timing
from agents.program import Program, Readings
from gnn.inbox import Fields, Inbox

DECISIVE = 4.0  # the delay saved, in steps of saturation flow for a step, at which a score nears 1


class TrafficExpert(Program):
    """Plans the whole city anew at each step, from every detector and the mean demand, and takes the first step.

    A phase's score is tanh of the delay that it saves against staying, so a network that imitates it learns most where
    most is at stake. `layout` holds the arrays of `planner.MAP`, [nodes, legs, ...].
    """

    global_information = ("the readings of all intersections", "the map and the mean demand of the whole city")
    centralized = True

    def __init__(self, timing: Timing, layout: dict[str, np.ndarray]) -> None:
        super().__init__()
        self.timing = timing
        self.layout = layout

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return {}

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        node, order = readings["node"][:, 0], readings["order"]
        first = node == node[0]  # an episode's rows all gather the same, so it is planned once
        queue = readings["queue"] + readings["waiting"]
        own = [queue, readings["near"], readings["sent"], order[:, :1], readings["age"]]
        cities = inbox.gather(torch.cat(own, 1))[first].double().numpy()
        by_episode = torch.from_numpy(np.stack([self._costs(city) for city in cities]))
        episode = first.cumsum(0) - 1
        costs = by_episode[episode, node].gather(1, order.long().clamp(min=0))
        saved = ((costs[:, :1] - costs) / (DECISIVE * legs.mean_saturation(readings))).nan_to_num(0.0)
        return memory, saved.tanh().masked_fill(order < 0, -1).to(order.dtype)

    def _costs(self, city: np.ndarray) -> np.ndarray:
        """Gives each phase's cost [nodes, PHASES] from one episode's readings. It is infinite for a forbidden phase."""
        layout = self.layout
        nodes, width = self.layout["flow"].shape
        queue, near, sent, phase, age = np.split(city, np.cumsum([width, width, width * FORECAST, 1]), axis=1)
        on_its_way = (layout["travel"][:, :, None] - np.arange(planner.HORIZON)).clip(0, 1)
        due = layout["flow"][:, :, None] * on_its_way
        counted = layout["neighbour"] >= 0
        sent = sent.reshape(nodes, width, FORECAST)
        due[counted, :FORECAST] = sent[layout["neighbour"][counted], layout["facing"][counted]]
        due[:, :, 0] = near
        costs = np.full((nodes, PHASES), np.inf)
        planner.plan(
            queue=queue.copy(),
            due=due,
            phase=phase[:, 0].astype(int),
            age=age[:, 0].copy(),
            layout=tuple(layout[name] for name in planner.MAP),
            lost=self.timing.lost,
            locked=self.timing.locked,
            costs=costs,
        )
        return costs
