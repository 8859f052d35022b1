"""Link functions on a neighbour's position and velocity. Below, r = p_i − p_j and w = v_i − v_j, for receiver i."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from agents.robot import kernels
from gnn.inbox import Fields, Heard


def relative_state(heard: Heard, own: Tensor, dt: float) -> tuple[Tensor, Tensor]:
    """Gives r and w. A stale position is advanced by its velocity and its age."""
    position, velocity = heard["state"].split(2, 1)
    present = position + velocity * (heard.age * dt)
    return own[:, :2] - present, own[:, 2:] - velocity


class RelativeFunction:
    """A link function of the field `state`, with a compiled loop that sums it where no gradient is needed."""

    loop: ClassVar[Callable[..., np.ndarray]]

    def __init__(self, dt: float) -> None:
        self.dt = dt

    def __call__(self, heard: Heard, own: Tensor) -> Tensor:
        return self.of(*relative_state(heard, own, self.dt))

    def of(self, r: Tensor, w: Tensor) -> Tensor:
        raise NotImplementedError

    def kernel(self, starts: np.ndarray, sender: np.ndarray, age: np.ndarray, table: Fields, own: Tensor) -> Tensor:
        return torch.from_numpy(type(self).loop(starts, sender, age, self.dt, table["state"].numpy(), own.numpy()))


class Features(RelativeFunction):
    """Gives the paper's six numbers for each neighbour: w, r/‖r‖⁴ and r/‖r‖²."""

    loop = kernels.features

    def of(self, r: Tensor, w: Tensor) -> Tensor:
        inverse = 1 / r.square().sum(1, keepdim=True)
        return torch.cat([w, r * inverse**2, r * inverse], 1)


class Repulsion(RelativeFunction):
    """Pushes away from each neighbour with ‖r‖ < 1, by 2 r (‖r‖⁻⁴ + ‖r‖⁻²)."""

    loop = kernels.repulsion

    def of(self, r: Tensor, w: Tensor) -> Tensor:
        squared = r.square().sum(1, keepdim=True)
        return torch.where(squared < 1, 2 * r * (squared**-2 + squared**-1), 0)


class Threat(RelativeFunction):
    """Says which way to dodge a neighbour that is on course to pass close by, at three ranges: six numbers.

    With both holding their velocities the closest approach comes after t = max(0, −r·w/‖w‖²), at the offset
    d = r + w t. For each range (reach, horizon), this gives d/‖d‖ times (1 − ‖d‖/reach)₊ (1 − t/horizon)₊.
    """

    loop = kernels.threat

    def of(self, r: Tensor, w: Tensor) -> Tensor:
        time = (-(r * w).sum(1, keepdim=True) / (w.square().sum(1, keepdim=True) + kernels.STILL)).clamp(min=0)
        offset = r + w * time
        miss = (offset.square().sum(1, keepdim=True) + kernels.HEAD_ON).sqrt()
        urgencies = [(1 - miss / reach).relu() * (1 - time / horizon).relu() for reach, horizon in kernels.RANGES]
        return torch.cat([offset / miss * urgency for urgency in urgencies], 1)
