"""Statistics over a block's nodes that merge, exactly, into those over all nodes."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import torch
from torch import Tensor


class Partial(Protocol):
    def merge(self, other: Any) -> Self: ...


@dataclass
class Moments:
    """`mean` and `squares`, the summed squared deviations from it, are [steps, episodes, width]."""

    count: int
    mean: Tensor
    squares: Tensor

    @classmethod
    def of(cls, values: Tensor) -> "Moments":
        """From values [steps, episodes, nodes, width]."""
        columns = values.transpose(2, 3).to(torch.float64, memory_format=torch.contiguous_format, copy=True)
        mean = columns.mean(3, keepdim=True)
        return cls(values.shape[2], mean[..., 0], columns.sub_(mean).square_().sum(3))

    def merge(self, other: "Moments") -> "Moments":
        count, gap = self.count + other.count, other.mean - self.mean
        between = gap.square() * (self.count * other.count / count)
        return Moments(count, self.mean + gap * (other.count / count), self.squares + other.squares + between)

    @property
    def variance(self) -> Tensor:
        """[steps, episodes], mean_i ‖x_i − mean x‖²."""
        return self.squares.sum(2) / self.count

    @property
    def mean_square(self) -> Tensor:
        """[steps, episodes], mean_i ‖x_i‖²."""
        return self.variance + self.mean.square().sum(2)


@dataclass
class Least:
    """A minimum, [steps, episodes]."""

    values: Tensor

    def merge(self, other: "Least") -> "Least":
        return Least(torch.minimum(self.values, other.values))
