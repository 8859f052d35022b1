"""The centralized controller of a grid."""

import numpy as np
import torch
from torch import Tensor

from agents.program import Program, Readings
from gnn.inbox import Fields, Inbox


class GridExpert(Program):
    """Injects a = K [power, frequency, control of every bus] + k z, where z integrates the mean frequency.

    gains     [buses, 3, controls], K
    integral  [controls], k
    """

    global_information = ("the readings of all buses", "a model of the whole grid")
    centralized = True
    gains: Tensor
    integral: Tensor

    def __init__(self, gains: np.ndarray, integral: np.ndarray, controllable: np.ndarray, dt: float) -> None:
        super().__init__()
        self.register_buffer("gains", torch.from_numpy(gains))
        self.register_buffer("integral", torch.from_numpy(integral))
        self.column = torch.from_numpy((controllable.cumsum() - 1).clip(min=0))
        self.rate = dt / len(gains)
        self.windup = 1 / max(abs(integral).max(), 1e-12)  # z alone never asks for more than a limit

    def start(self, readings: Readings) -> Fields:
        return {"integral": torch.zeros_like(readings["frequency"])}

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return {}

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        node = readings["node"][:, 0]
        frequency = readings["frequency"]
        own = torch.stack([readings["power"], frequency, readings["control"]], 2)
        totals = inbox.all_sum(torch.cat([(own @ self.gains[node])[:, 0], frequency], 1))
        integral = (memory["integral"] + self.rate * totals[:, -1:]).clamp(-self.windup, self.windup)
        column = self.column[node, None]
        action = totals.gather(1, column) + self.integral[column] * integral
        return {"integral": integral}, action * (readings["limit"] > 0)
