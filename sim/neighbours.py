"""Finds the pairs of nodes that are near each other, in one to three dimensions.

A row of `points` begins with a position of so many `dimensions`. Its first rows are the `receivers`, which are a grid
of episodes and nodes, and any others are nodes of other blocks. Nodes of different episodes are never a pair.
Each receiver's links come in order of the sender's node number, so that its sums do not depend on the blocks.
"""

from functools import cache
from itertools import product

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor, from_numpy

from gnn.kernels.tensors import can_take
from sim.draws import Rows
from sim.kernels import search
from sim.linkset import LinkSet

NO_MASK = np.zeros(0, bool)
TREE_ERROR = 1e-9  # a KD-tree's distances may differ from ours by less than this share


def within_reach(points: Tensor, dimensions: int, receivers: Rows, senders: Rows, reach: float) -> LinkSet:
    """Lists all pairs at most `reach` apart, by sorting the rows into cells of that size.

    Cells are numbered so that neighbours along the first axis are consecutive. So the cells around a row are a few
    bands of three. Nodes beyond the outermost cells share those, which is slow but right.
    """
    own = len(receivers)
    group = senders.batch_index
    side, bands = _grid(receivers.episodes, dimensions)
    if can_take(points):
        array = points.numpy()
        cell = search.cells(array, dimensions, group, own, reach, side)
        by_node = np.argsort(group << 32 | senders.node, kind="stable")
        found = search.pairs(array, dimensions, cell, np.argsort(cell), bands, by_node, own, reach)
        return LinkSet(receivers, senders, found)

    positions = points[:, :dimensions].double()
    cells = torch.as_tensor(group, device=points.device)
    offsets = positions - positions[cells * (own // receivers.episodes)]
    for axis in reversed(range(dimensions)):
        cells = cells * side + (offsets[:, axis] / reach + side // 2).clamp(1, side - 2).long()
    ordered, by_cell = cells.sort()
    middles = (cells[:own, None] + torch.as_tensor(bands, device=points.device)).flatten()
    low, high = torch.searchsorted(ordered, middles - 1), torch.searchsorted(ordered, middles + 2)
    run = torch.repeat_interleave(high - low)
    sender = by_cell[torch.arange(len(run), device=points.device) + (high - (high - low).cumsum(0))[run]]
    receiver = run // len(bands)
    near = ((positions[receiver] - positions[sender]).square().sum(1) <= reach**2) & (receiver != sender)
    receiver, sender = receiver[near], sender[near]
    order = (receiver << 32 | torch.as_tensor(senders.node, device=points.device)[sender]).argsort()
    return LinkSet.of(receivers, senders, receiver[order], sender[order])


@cache
def _grid(episodes: int, dimensions: int) -> tuple[int, np.ndarray]:
    """Gives the number of cells along each axis, and the offset from a cell's number to the middle of each band."""
    side = 2 ** min(22, (62 - episodes.bit_length()) // dimensions)
    strides = [side**axis for axis in range(1, dimensions)]
    return side, np.array([np.dot(steps, strides) for steps in product((-1, 0, 1), repeat=dimensions - 1)], np.int64)


def within_radius(
    points: Tensor, dimensions: int, candidates: LinkSet, radius: float, is_added: Tensor | None, episodes: int
) -> tuple[LinkSet, np.ndarray]:
    """Keeps the candidates that are at most `radius` long, and those in the mask `is_added`.

    Also gives the length of each episode's shortest candidate, or infinity where that is beyond the radius.
    """
    receivers, senders = candidates.receivers, candidates.senders
    if candidates.arrays is not None:
        starts = np.zeros(len(candidates.arrays[0]), np.int32)
        ends = np.empty((2, len(candidates.arrays[2]) + 1), np.int32)
        gaps = np.empty(episodes)
        mask = NO_MASK if is_added is None else is_added.numpy()
        count = search.within(points.numpy(), dimensions, candidates.arrays, mask, radius, starts, ends, gaps)
        links = LinkSet(receivers, senders, (starts, ends[0, :count], ends[1, :count]))
    else:
        positions = points[:, :dimensions].double()
        squared = (positions[candidates.receiver] - positions[candidates.sender]).square().sum(1)
        far = squared > radius**2
        links = candidates.without(far if is_added is None else far & ~is_added)
        episode = candidates.at_receiver(receivers.batch_index)
        least = squared.new_full((episodes,), torch.inf)
        gaps = least.scatter_reduce(0, episode, squared.masked_fill(far, torch.inf), "amin").sqrt().cpu().numpy()
    links.points = points
    links.dimensions = dimensions
    return links, gaps


def drift(points: Tensor, anchor: Tensor, dimensions: int, episodes: int) -> tuple[float, np.ndarray]:
    """Splits the rows' moves since `anchor` into a common move for each episode, and what each row moved beyond it.

    Gives the longest of the rows' own moves, and the common moves [episodes, dimensions].
    """
    if can_take(points):
        common = np.empty((episodes, dimensions))
        return search.drift(points.numpy(), anchor.numpy(), common), common
    moves = (points.double() - anchor)[:, :dimensions].reshape(episodes, -1, dimensions)
    mean = moves.mean(1, keepdim=True)
    return float((moves - mean).norm(dim=2).max()), mean[:, 0].cpu().numpy()


def nearest(points: Tensor, dimensions: int, receivers: Rows, senders: Rows, count: int) -> LinkSet:
    """Links each receiver to the `count` nodes nearest to it. Of two that are equally far, the lower number wins."""
    positions = points[:, :dimensions].double().cpu().numpy()
    diameter = float(np.linalg.norm(np.ptp(positions, axis=0))) + 1
    spread = np.column_stack([positions, 2 * diameter * senders.batch_index])  # one tree serves all episodes
    known = _without_crowds(spread, senders.node, count + 1)
    tree = KDTree(spread[known])
    chosen = np.empty((len(receivers), count), np.int64)
    rows = np.arange(len(receivers))
    width = count + 2
    while len(rows):  # a row is asked again, for twice as many, if a tie may reach beyond those found
        distance, found = tree.query(spread[rows], width, distance_upper_bound=diameter)
        found = known[found.clip(max=len(known) - 1)]
        absent = np.isinf(distance) | (found == rows[:, None])
        found = np.where(absent, rows[:, None], found)
        squared = np.where(absent, np.inf, np.square(positions[found] - positions[rows, None]).sum(2))
        best = np.lexsort((senders.node[found], squared))[:, :count]
        chosen[rows] = np.take_along_axis(found, best, 1)
        rows = rows[np.isfinite(distance[:, -1]) & (distance[:, -1] <= distance[:, count] * (1 + TREE_ERROR))]
        width *= 2
    chosen = np.take_along_axis(chosen, np.argsort(senders.node[chosen], axis=1), 1)
    receiver, place = np.nonzero(chosen != np.arange(len(receivers))[:, None])
    return LinkSet.of(receivers, senders, receiver, chosen[receiver, place])


def _without_crowds(points: np.ndarray, node: np.ndarray, most: int) -> np.ndarray:
    """Gives the rows that can be anyone's nearest: of those on the very same spot, only the `most` lowest nodes can."""
    if len(np.unique(points[:, 0])) > len(points) - most:
        return np.arange(len(points))
    order = np.lexsort((node, *points.T))
    ordered = points[order]
    return order[np.concatenate([np.ones(most, bool), (ordered[most:] != ordered[:-most]).any(1)])]


def pairs_in(positions: Tensor, distance: float) -> tuple[Tensor, Tensor]:
    """Lists the ordered pairs at most `distance` apart within each group of positions [groups, nodes, dimensions].

    Both ends are given as rows of `positions.flatten(0, 1)`.
    """
    groups, nodes, dimensions = positions.shape
    rows = Rows.grid(0, range(groups), np.arange(nodes))
    links = within_reach(positions.detach().flatten(0, 1).contiguous(), dimensions, rows, rows, distance)
    return links.receiver, links.sender


def least_distances(positions: np.ndarray) -> Tensor:
    """Gives the distance of the closest pair in each group of positions [groups, nodes, dimensions]."""
    return from_numpy(np.array([KDTree(group).query(group, [2])[0].min() for group in positions]))
