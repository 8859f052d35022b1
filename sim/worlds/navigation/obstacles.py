"""The geometry of obstacles: how far a point is from each, what a ray hits, and which are near a robot.

In the plane an obstacle is a rectangle (x, y, width, height, angle), turned anticlockwise about its centre. In space it
is a sphere (x, y, z, radius). The functions of pairs take a point and an obstacle in each row.
"""

from itertools import chain

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from agents.navigator.body import RAY_LENGTH, rays

SKIN = 0.25  # the list of near obstacles serves until a robot has moved this far


def signed_distance(points: Tensor, obstacles: Tensor) -> Tensor:
    """Gives the distance [pairs] from each point to the surface of its obstacle. It is negative inside."""
    if points.shape[1] == 3:
        return (points - obstacles[:, :3]).norm(dim=1) - obstacles[:, 3]
    offset = points - obstacles[:, :2]
    beyond = torch.cat(_unturned(offset[:, :1], offset[:, 1:], obstacles), 1).abs() - obstacles[:, 2:4] / 2
    return beyond.relu().norm(dim=1) + beyond.amax(1).clamp(max=0)


def cast_rays(points: Tensor, obstacles: Tensor) -> Tensor:
    """Gives the range [pairs, rays] from each point to its obstacle: 0 from inside, and at most RAY_LENGTH."""
    directions = rays(points.shape[1], points.dtype)
    if points.shape[1] == 3:
        to_centre = obstacles[:, :3] - points
        middle = to_centre @ directions.T
        squared_half_chord = middle.square() + obstacles[:, 3:].square() - to_centre.square().sum(1, keepdim=True)
        half_chord = squared_half_chord.relu().sqrt() * squared_half_chord.sign()
        enters, leaves = middle - half_chord, middle + half_chord
    else:
        offset = points - obstacles[:, :2]
        x, y = _unturned(offset[:, :1], offset[:, 1:], obstacles)
        along_x, along_y = _unturned(directions[:, 0], directions[:, 1], obstacles)
        enters_x, leaves_x = _within_slab(x, along_x, obstacles[:, 2:3] / 2)
        enters_y, leaves_y = _within_slab(y, along_y, obstacles[:, 3:4] / 2)
        enters, leaves = torch.maximum(enters_x, enters_y), torch.minimum(leaves_x, leaves_y)
    enters = enters.clamp(min=0)
    return torch.where(enters < leaves, enters, RAY_LENGTH).clamp(max=RAY_LENGTH)


def corners(rectangles: np.ndarray) -> np.ndarray:
    """Gives the four corners of each rectangle in order, [rectangles, 4, 2]."""
    x, y, width, height, angle = rectangles.T[..., None]
    unturned = (width * np.array([-1, 1, 1, -1]) + 1j * height * np.array([-1, -1, 1, 1])) / 2
    places = x + 1j * y + unturned * np.exp(1j * angle)
    return np.stack([places.real, places.imag], 2)


def near_pairs(points: Tensor, episode: np.ndarray, obstacles: Tensor, reach: float) -> tuple[Tensor, Tensor]:
    """Lists each point with the obstacles of its `episode` that may be within `reach`: its row, and the obstacle.

    `obstacles` is [episodes, count, width]. The time is linear in the points, the obstacles and the pairs.
    """
    episodes, count, _ = obstacles.shape
    listed = obstacles.flatten(0, 1)
    dimensions = points.shape[1]
    if not len(listed):
        return torch.zeros(0, dtype=torch.long), listed
    shapes = listed.double().numpy()
    radii = reach + (shapes[:, 3] if dimensions == 3 else np.hypot(shapes[:, 2], shapes[:, 3]) / 2)
    apart = 2 * radii.max()  # the episodes lie this far apart along one more axis, so that one tree serves them all
    tree = KDTree(np.column_stack([points.detach().numpy(), apart * episode]))
    centres = np.column_stack([shapes[:, :dimensions], apart * np.arange(episodes).repeat(count)])
    found = tree.query_ball_point(centres, radii, return_sorted=False)
    row = np.fromiter(chain.from_iterable(found), np.int64)
    which = np.arange(len(listed)).repeat([len(rows) for rows in found])
    return torch.from_numpy(row), listed[which]


class NearObstacles:
    """Finds the obstacles within a ray's length of each robot. It keeps a list, on which no result depends."""

    def __init__(self, episode: np.ndarray) -> None:
        self.episode = episode
        self.anchor = torch.zeros(0)
        self.obstacles = torch.zeros(0)

    def clearance(self, points: Tensor, obstacles: Tensor) -> Tensor:
        """Gives each point's distance to the nearest obstacle, [rows, 1], which is at most RAY_LENGTH."""
        row, near = self._pairs(points, obstacles)
        distance = signed_distance(points.index_select(0, row), near)
        return points.new_full((len(points),), RAY_LENGTH).scatter_reduce(0, row, distance, "amin")[:, None]

    def ranges(self, points: Tensor, obstacles: Tensor) -> Tensor:
        """Gives the range along each ray from each point, [rows, rays]. It has no gradient."""
        points = points.detach()
        row, near = self._pairs(points, obstacles)
        origins = points.index_select(0, row)
        (in_reach,) = (signed_distance(origins, near) < RAY_LENGTH).nonzero(as_tuple=True)
        hits = cast_rays(origins[in_reach], near[in_reach])
        ranges = points.new_full((len(points), hits.shape[1]), RAY_LENGTH)
        return ranges.scatter_reduce_(0, row[in_reach, None].expand_as(hits), hits, "amin")

    def _pairs(self, points: Tensor, obstacles: Tensor) -> tuple[Tensor, Tensor]:
        points = points.detach()
        is_same = self.obstacles.dtype == obstacles.dtype and self.obstacles.equal(obstacles)
        if not is_same or not (points - self.anchor).square().sum(1).max() < SKIN**2:
            self.listed = near_pairs(points, self.episode, obstacles, RAY_LENGTH + SKIN)
            self.anchor = points.clone()
            self.obstacles = obstacles.clone()
        return self.listed


def _unturned(x: Tensor, y: Tensor, rectangles: Tensor) -> tuple[Tensor, Tensor]:
    """Gives the components of vectors along the sides of each rectangle."""
    cosine, sine = rectangles[:, 4:].cos(), rectangles[:, 4:].sin()
    return cosine * x + sine * y, cosine * y - sine * x


def _within_slab(origin: Tensor, direction: Tensor, half_width: Tensor) -> tuple[Tensor, Tensor]:
    """Gives how far along a ray it enters and leaves the band from −half_width to half_width."""
    inverse = (1 / direction).clamp(-1e12, 1e12)
    middle = -origin * inverse
    half = half_width * inverse.abs()
    return middle - half, middle + half
