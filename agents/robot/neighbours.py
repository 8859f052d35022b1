"""Link functions on a neighbour's position and velocity. Below, r = p_i − p_j and w = v_i − v_j, for receiver i."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, from_numpy

from agents.robot import kernels
from gnn.inbox import Fields, Heard
from gnn.kernels.tensors import array_of, gradients_in_torch, needs_gradient, stored

Links = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Where each row's links start, and each link's receiver and sender."""


def relative_state(heard: Heard, own: Tensor, dt: float) -> tuple[Tensor, Tensor]:
    """Gives r and w. A stale position is advanced by its velocity and its age."""
    return _relative(heard["state"], own, heard.age * dt)


def _relative(theirs: Tensor, own: Tensor, lag: Tensor) -> tuple[Tensor, Tensor]:
    position, velocity = theirs.split(2, 1)
    present = position + velocity * lag
    return own[:, :2] - present, own[:, 2:] - velocity


class RelativeFunction:
    """A link function of the field `state`, with a compiled loop that sums it."""

    loop: ClassVar[Callable[..., np.ndarray]]

    def __init__(self, dt: float) -> None:
        self.dt = dt

    def __call__(self, heard: Heard, own: Tensor) -> Tensor:
        return self.of(*relative_state(heard, own, self.dt))

    def of(self, r: Tensor, w: Tensor) -> Tensor:
        raise NotImplementedError

    def kernel(self, links: Links, age: np.ndarray, table: Fields, own: Tensor) -> Tensor | None:
        """Gives the sum over each row's links, or None where only the torch form can."""
        if needs_gradient(own, table["state"]):
            return None
        return self.summed(links, age, table["state"], own)

    def summed(self, links: Links, age: np.ndarray, table: Tensor, own: Tensor) -> Tensor:
        return from_numpy(type(self).loop(links[0], links[2], age, self.dt, array_of(table), array_of(own)))


class Features(RelativeFunction):
    """Gives the paper's six numbers for each neighbour: w, r/‖r‖⁴ and r/‖r‖²."""

    loop = kernels.features

    def of(self, r: Tensor, w: Tensor) -> Tensor:
        inverse = 1 / r.square().sum(1, keepdim=True)
        return torch.cat([w, r * inverse**2, r * inverse], 1)

    def kernel(self, links: Links, age: np.ndarray, table: Fields, own: Tensor) -> Tensor | None:
        if needs_gradient(own, table["state"]):
            return _SummedFeatures.apply(table["state"], own, self, links, age)
        return self.summed(links, age, table["state"], own)


class _SummedFeatures(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Tensor, own: Tensor, features: Features, links: Links, age: np.ndarray) -> Tensor:
        context.save_for_backward(table, own)
        context.given = features, links, age
        return features.summed(links, age, table, own)

    @staticmethod
    def backward(context: Any, by_sums: Tensor) -> tuple[Tensor | None, ...]:
        table, own = context.saved_tensors
        features, (starts, receiver, sender), age = context.given
        dt = features.dt

        def torch_form(table: Tensor, own: Tensor) -> Tensor:
            terms = features.of(*_relative(table[sender], own[receiver], own.new_tensor(age)[:, None] * dt))
            return own.new_zeros(by_sums.shape).index_add(0, from_numpy(receiver), terms)

        if torch.is_grad_enabled():
            return *gradients_in_torch(torch_form, (table, own), by_sums), None, None, None
        given = array_of(stored(by_sums))
        found = kernels.features_backward(starts, sender, age, dt, array_of(table), array_of(own), given)
        return *map(from_numpy, found), None, None, None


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
