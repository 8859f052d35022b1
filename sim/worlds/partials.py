"""Statistics over a block's nodes that merge, exactly, into those over all nodes.

Any class with a method `merge(other)` can serve as one.
"""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass
class Moments:
    """Holds the `mean` of `count` nodes' values, and their summed squared deviations, each [steps, episodes, width]."""

    count: int
    mean: Tensor
    squares: Tensor

    @classmethod
    def of(cls, values: Tensor) -> "Moments":
        """Takes the moments of values [steps, episodes, nodes, width]."""
        columns = values.transpose(2, 3).to(torch.float64, memory_format=torch.contiguous_format, copy=True)
        mean = columns.mean(3, keepdim=True)
        return cls(values.shape[2], mean[..., 0], columns.sub_(mean).square_().sum(3))

    def merge(self, other: "Moments") -> "Moments":
        count = self.count + other.count
        difference = other.mean - self.mean
        between = difference.square() * (self.count * other.count / count)
        return Moments(count, self.mean + difference * (other.count / count), self.squares + other.squares + between)

    @property
    def variance(self) -> Tensor:
        """The mean over the nodes of ‖x_i − mean x‖², [steps, episodes]."""
        return self.squares.sum(2) / self.count

    @property
    def mean_square(self) -> Tensor:
        """The mean over the nodes of ‖x_i‖², [steps, episodes]."""
        return self.variance + self.mean.square().sum(2)


@dataclass
class Least:
    """Holds the smallest of some nodes' values, [steps, episodes]."""

    values: Tensor

    def merge(self, other: "Least") -> "Least":
        return Least(torch.minimum(self.values, other.values))
