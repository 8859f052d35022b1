"""The distributed estimators that need no training."""

import torch
from torch import Tensor

from agents.program import Program, Readings
from agents.sensor.units import in_field_unit, in_own_unit
from gnn.inbox import Fields, Heard, Inbox


class Own(Program):
    """Runs a scalar Kalman filter on the station's own readings. In the station's own unit, the model is

    x(t) = persistence · x(t−1) + N(0, change²),    reading = x + N(0, noise²)
    """

    def __init__(self, persistence: float, change: float) -> None:
        super().__init__()
        self.persistence = persistence
        self.change = change

    def start(self, readings: Readings) -> Fields:
        return {"mean": torch.zeros_like(readings["value"]), "variance": torch.ones_like(readings["value"])}

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return {}

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor | None]:
        mean, variance = self.filtered(readings, memory)
        return {"mean": mean, "variance": variance}, in_field_unit(mean, readings)

    def filtered(self, readings: Readings, memory: Fields) -> tuple[Tensor, Tensor]:
        """Predicts the mean and the variance one step ahead, and corrects them by this step's reading."""
        readings = in_own_unit(readings)
        mean = self.persistence * memory["mean"]
        variance = self.persistence**2 * memory["variance"] + self.change**2
        gain = readings["seen"] * variance / (variance + readings["noise"] ** 2)
        return mean + gain * (readings["value"] - mean), (1 - gain) * variance


class Tikhonov(Own):
    """Smooths `Own`'s means m, of variances v, over the graph: a Jacobi iteration a round toward the x that minimises

        Σ_i (x_i − m_i)²/v_i + smoothing · Σ_links w_ij^sharpness (x_i − x_j)²

    Each x is in its station's own unit. The next step starts from m + feedback · (x − m), so the smoothing reaches
    further as time goes on.
    """

    def __init__(self, own: Own, smoothing: float, sharpness: float, feedback: float, rounds: int) -> None:
        super().__init__(own.persistence, own.change)
        self.smoothing = smoothing
        self.sharpness = sharpness
        self.feedback = feedback
        self.hops = rounds
        self.schedule = "delayed" if rounds == 1 else "rounds"

    def start(self, readings: Readings) -> Fields:
        return super().start(readings) | {"estimate": torch.zeros_like(readings["value"])}

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return {"estimate": memory["estimate"] if readings.hop else self.filtered(readings, memory)[0]}

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor | None]:
        mean, variance = self.filtered(readings, memory)
        total, weight = (self.smoothing * variance * inbox.sum(self._weighed)).split(1, 1)
        estimate = (mean + total) / (1 + weight)
        if readings.hop + 1 < self.hops:
            return memory | {"estimate": estimate}, None
        memory = {"mean": mean.lerp(estimate, self.feedback), "variance": variance, "estimate": estimate}
        return memory, in_field_unit(estimate, readings)

    def _weighed(self, heard: Heard) -> Tensor:
        weight = heard.weight**self.sharpness
        return torch.cat([weight * heard["estimate"], weight], 1)
