"""For a world whose nodes move: who hears whom, which pairs are near, and what stands between them."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from sim.errors import InputError

SIGHT_TESTS = 2**20  # so many pairs of a link and an obstacle are tested at once


@dataclass(frozen=True)
class Motion:
    """Says who hears whom where nodes move. It needs a `radius`, a number of `neighbours`, or both.

    radius         a node hears only those that are at most this far away
    acceleration   may state the most that a node accelerates. Nothing relies on it: links are right at any speed.
    neighbours     a node hears only so many of the nearest. That is not mutual. A tie goes to the lower node number.
    line_of_sight  whether, of those links, only the ones that are `World.in_sight` remain
    """

    radius: float = math.inf
    acceleration: float | None = None
    neighbours: int | None = None
    line_of_sight: bool = False

    def __post_init__(self) -> None:
        if not self.radius > 0:
            raise InputError(f"the radius of a Motion must be positive, not {self.radius}")
        if self.neighbours is None and math.isinf(self.radius):
            raise InputError("a Motion needs a radius, or a number of neighbours")
        if self.neighbours is not None and (not isinstance(self.neighbours, int) or self.neighbours < 1):
            raise InputError(f"the neighbours of a Motion must be a whole number from 1 up, not {self.neighbours}")


@dataclass(frozen=True)
class NearPairs:
    """Lists, for each of so many `rows`, the other nodes of its episode that are near it. Each pair is there both ways.

    row       [pairs], the row that a pair belongs to
    other     [pairs], the node number of its other end
    offset    [pairs, dimensions], the other's position less the row's own
    velocity  [pairs, dimensions], the other's velocity less the row's own
    """

    rows: int
    row: Tensor
    other: Tensor
    offset: Tensor
    velocity: Tensor

    @property
    def distance(self) -> Tensor:
        """The distance of each pair, [pairs, 1]."""
        return self.offset.norm(dim=1, keepdim=True)

    def count(self) -> Tensor:
        """Gives the number of each row's pairs, [rows, 1]."""
        return self.sum(torch.ones_like(self.offset[:, :1]))

    def sum(self, values: Tensor) -> Tensor:
        """Sums values [pairs, width] over each row's pairs."""
        return self.offset.new_zeros(self.rows, values.shape[1]).index_add_(0, self.row, values.to(self.offset.dtype))

    def min(self, values: Tensor, otherwise: float) -> Tensor:
        """Gives the least of values [pairs, width] over each row's pairs, and `otherwise` for a row that has none."""
        least = values.new_full((self.rows, values.shape[1]), otherwise)
        return least.scatter_reduce(0, self.row[:, None].expand_as(values), values, "amin", include_self=False)


def clear_of_spheres(spheres: Tensor, episode: Tensor, start: Tensor, end: Tensor) -> Tensor:
    """Says whether each segment from `start` to `end`, [segments, dimensions], misses all spheres of its `episode`.

    `spheres` is [episodes, count, dimensions + 1]: each one's centre, and then its radius.
    """
    size = max(1, SIGHT_TESTS // max(1, spheres.shape[1]))
    clear = []
    for which, first, last in zip(episode.split(size), start.split(size), end.split(size), strict=True):
        own = spheres[which]
        to_centre = own[..., :-1] - first[:, None]
        along = (last - first)[:, None]
        share = ((to_centre * along).sum(2) / along.square().sum(2)).nan_to_num().clamp(0, 1)
        miss = (to_centre - share[..., None] * along).square().sum(2)
        clear.append((miss >= own[..., -1].square()).all(1))
    return torch.cat(clear)
