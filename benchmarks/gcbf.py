"""The policy of GCBF+ (Zhang, So, Garg and Fan; MIT licence), written as a user's own controller.

    controller: {kind: gcbf.py:GcbfPlus, file: gcbf_actor.npz}

The file holds the weights that its authors ship for the double integrator, each layer as a `kernel` and a `bias`.
"""

import math
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from agents.navigator.body import rays
from agents.navigator.classical import direct
from agents.navigator.clearance import offset_of
from agents.program import Program, Readings
from gnn.inbox import Fields, Heard, Inbox

HIT, GOAL, ROBOT = (1, 0, 0), (0, 1, 0), (0, 0, 1)
CHANNELS = 128
SEEN_RANGE = 0.4
LIMITED_GOALS = 2  # the weights were trained by code that limits the goal's edge of robots 0 and 1 alone


class GcbfPlus(Program):
    """Attends to its neighbours, its goal and its rays' hits, and adds what it makes of them to `direct`."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        weights = np.load(file)

        def layer(*names: str) -> nn.Linear:
            """Joins dense layers that have no activation between them."""
            kernel, bias = (weights[f"{names[0]}/{part}"].astype(float) for part in ("kernel", "bias"))
            for name in names[1:]:
                kernel = kernel @ weights[f"{name}/kernel"]
                bias = bias @ weights[f"{name}/kernel"] + weights[f"{name}/bias"]
            joined = nn.Linear(len(kernel), len(bias), dtype=torch.float64)
            joined.load_state_dict({"weight": torch.from_numpy(kernel.T), "bias": torch.from_numpy(bias)})
            return joined

        self.edge = nn.Sequential(layer("msg/Dense_0"), nn.ReLU(), layer("msg/Dense_1", "Dense_0"))
        self.score = nn.Sequential(layer("attn/Dense_0"), nn.ReLU(), layer("attn/Dense_1", "Dense_1"))
        self.head = nn.Sequential(
            layer("update/Dense_0"),
            nn.ReLU(),
            layer("update/Dense_1", "Dense_2", "PolicyHead/Dense_0"),
            nn.ReLU(),
            layer("PolicyHead/Dense_1", "OutputDense"),
        )

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return {"state": readings["state"]}

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        attended = inbox.softmax(self._neighbour, readings["state"], besides=self._goal_and_hits(readings))
        own_kind = attended.new_tensor(ROBOT).expand(len(attended), -1)
        return memory, direct(readings) + 2 * self.head(torch.cat([own_kind, attended], 1)).tanh()

    def _scored(self, relative: Tensor, kind: tuple[int, ...]) -> tuple[Tensor, Tensor]:
        kinds = relative.new_tensor(kind + ROBOT).expand(len(relative), -1)
        values = self.edge(torch.cat([relative, kinds], 1))
        return self.score(values), values

    def _neighbour(self, heard: Heard, state: Tensor) -> tuple[Tensor, Tensor]:
        velocity = state[:, 2:] - heard["state"][:, 2:]
        return self._scored(torch.cat([-offset_of(heard, state[:, :2]), velocity], 1), ROBOT)

    def _goal_and_hits(self, readings: Readings) -> tuple[Tensor, Tensor]:
        """Gives the terms of the softmax that come from no message: the goal first, and then each ray that hits."""
        position, velocity = readings["state"].chunk(2, 1)
        from_goal = torch.cat([position - readings["goal"], velocity], 1)
        limited = from_goal * 0.5 / from_goal.norm(dim=1, keepdim=True).clamp(min=0.5)
        from_goal = torch.where(readings["node"] < LIMITED_GOALS, limited, from_goal)

        ranges = readings["ranges"]
        hits = ranges < SEEN_RANGE
        row, ray = hits.nonzero(as_tuple=True)
        place = hits.cumsum(1)[row, ray]
        from_hit = torch.cat([-ranges[row, ray, None] * rays(2, ranges.dtype)[ray], velocity[row]], 1)

        terms = 1 + int(hits.sum(1).max())
        scores = ranges.new_full((len(ranges), terms, 1), -math.inf)
        values = ranges.new_zeros(len(ranges), terms, CHANNELS)
        scores[:, 0], values[:, 0] = self._scored(from_goal, GOAL)
        scores[row, place], values[row, place] = self._scored(from_hit, HIT)
        return scores, values
