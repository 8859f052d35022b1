"""The centralized estimator."""

import torch
from torch import Tensor

from agents.program import Program, Readings
from gnn.inbox import Fields, Inbox

LEAST_NOISE = 1e-4  # exact readings of stations that always agree would make the gain singular


class Kalman(Program):
    """Runs the Kalman filter of all N stations together, on the state z(t) = [x(t), ..., x(t−p+1)]:

        x(t) = A z(t−1) + N(0, Q),    reading = x + N(0, noise² I),    z(−1) ~ N(0, prior)

    A is [N, pN], Q [N, N] and the prior [pN, pN]. They stay float64 whatever the run's dtype.
    """

    global_information = ("the readings of all stations", "a model of the whole field, fitted to the training period")
    centralized = True
    at_centre = ("mean", "covariance")

    def __init__(self, transition: Tensor, innovation: Tensor, prior: Tensor, noise: float) -> None:
        super().__init__()
        self.transition = transition
        self.innovation = innovation
        self.prior = prior
        self.noise = noise

    def start(self, readings: Readings) -> Fields:
        episodes = int((readings["node"] == readings["node"][0]).sum())
        covariance = self.prior.expand(episodes, -1, -1)
        return {"mean": torch.zeros_like(covariance[..., :1]), "covariance": covariance}

    def message(self, readings: Readings, memory: Fields) -> Fields:
        return {}

    def update(self, readings: Readings, memory: Fields, inbox: Inbox) -> tuple[Fields, Tensor]:
        own = readings["value"]
        episodes = len(memory["mean"])
        nodes = len(self.transition)
        gathered = inbox.gather(torch.cat([own, readings["seen"]], 1))
        value, seen = gathered[:: len(own) // episodes].double().split(1, 2)

        mean = self._advanced(memory["mean"])
        covariance = self._advanced(self._advanced(memory["covariance"]).mT)
        covariance[:, :nodes, :nodes] += self.innovation

        # With H the rows of the stations seen and L Lᵀ = H P Hᵀ + R, the gain is (L⁻¹ H P)ᵀ L⁻¹.
        across = seen * covariance[:, :nodes]
        noise = torch.diag_embed(1 - seen[..., 0] + max(self.noise, LEAST_NOISE) ** 2)
        root = torch.linalg.cholesky(across[..., :nodes] * seen.mT + noise)
        both = torch.cat([value - seen * mean[:, :nodes], across], 2)
        residual, whitened = torch.linalg.solve_triangular(root, both, upper=False).tensor_split([1], 2)
        mean = mean + whitened.mT @ residual
        covariance = covariance - whitened.mT @ whitened

        estimate = mean[..., 0].gather(1, readings["node"].view(episodes, -1)).view(-1, 1)
        return {"mean": mean, "covariance": (covariance + covariance.mT) / 2}, estimate.to(own.dtype)

    def _advanced(self, z: Tensor) -> Tensor:
        """Gives F z, where F puts A z on top and moves the older values down."""
        return torch.cat([self.transition @ z, z[:, : -len(self.transition)]], 1)
