"""Chooses the square that a map shows in each frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sim.reports.episode import EpisodeFrame
from sim.worlds.shapes import projected

MARGIN = 1.1
STILL = 1.25  # the camera follows the nodes only if standing still would take a square so many times as wide


@dataclass(frozen=True)
class Camera:
    """Looks at x against the coordinate number `up`, through a square that is twice `half` wide.

    `centres` has the middle of that square for each frame's `index`.
    """

    centres: dict[int, np.ndarray]
    half: float
    up: int = 1

    @classmethod
    def around(cls, frames: Sequence[EpisodeFrame], up: int = 1) -> Self:
        """Holds every frame's nodes, and what the world draws. A fault may reach beyond, as a wide jammer does."""
        boxes = np.array([_box(frame, up) for frame in frames])
        whole = np.stack([boxes[:, 0].min(0), boxes[:, 1].max(0)])
        if np.ptp(whole, axis=0).max() <= STILL * np.ptp(boxes, axis=1).max():
            boxes[:] = whole
        centres = {frame.index: box.mean(0) for frame, box in zip(frames, boxes, strict=True)}
        return cls(centres, MARGIN * float(np.ptp(boxes, axis=1).max()) / 2 or 1.0, up)

    @classmethod
    def close_up(cls, frames: Sequence[EpisodeFrame], count: int, up: int = 1) -> Self:
        """Holds about so many nodes, in the middle of them all."""
        places = {frame.index: projected(frame.positions, up) for frame in frames}
        centres = {index: np.median(points, 0) for index, points in places.items()}
        first = frames[0].index
        distances = np.sort(abs(places[first] - centres[first]).max(1))
        return cls(centres, float(distances[:count][-1]) or 1.0, up)

    def sees(self, frame: EpisodeFrame, slack: float = 1.0) -> np.ndarray:
        """Says of each node whether it is in the frame's square, once that is `slack` times as wide."""
        return abs(projected(frame.positions, self.up) - self.centres[frame.index]).max(1) <= slack * self.half


def _box(frame: EpisodeFrame, up: int) -> np.ndarray:
    """Gives the lowest and the highest corner of a box around a frame's nodes and the world's shapes."""
    shapes = [overlay.outermost_points(up) for overlay in frame.overlays if not overlay.is_fault]
    points = np.concatenate([projected(frame.positions, up), *shapes])
    return np.stack([points.min(0), points.max(0)])
