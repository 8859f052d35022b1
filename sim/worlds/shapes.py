"""What a world can draw of itself. Shapes are plain data, so a saved run is drawn without running the world's code.

A point has from one to three coordinates. Each shape has a colour, and its `label` in the legend.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sim.errors import RunError


@dataclass(frozen=True)
class Marks:
    """A cross at each of `points` [count, dimensions], such as goals."""

    label: str
    points: ArrayLike

    def as_json(self) -> dict[str, Any]:
        return {"kind": "marks", "label": self.label, "points": _listed(self.points, "count")}


@dataclass(frozen=True)
class Discs:
    """Filled discs around `centres` [count, dimensions], such as obstacles. `radii` is [count], or one number."""

    label: str
    centres: ArrayLike
    radii: ArrayLike

    def as_json(self) -> dict[str, Any]:
        centres = _listed(self.centres, "count")
        given = np.asarray(self.radii, float).ravel()
        if len(given) not in (1, len(centres)):
            raise RunError(f"the radii must be one number, or one for each of {len(centres)} centres, not {len(given)}")
        radii = np.broadcast_to(given, len(centres))
        return {"kind": "discs", "label": self.label, "points": centres, "radii": radii.tolist()}


@dataclass(frozen=True)
class Lines:
    """Open lines through `points` [lines, points, dimensions], such as walls."""

    label: str
    points: ArrayLike

    def as_json(self) -> dict[str, Any]:
        return {"kind": "lines", "label": self.label, "points": _listed(self.points, "lines", "points")}


@dataclass(frozen=True)
class Polygons:
    """Filled polygons with the corners `points` [polygons, corners, dimensions], such as buildings."""

    label: str
    points: ArrayLike

    def as_json(self) -> dict[str, Any]:
        return {"kind": "polygons", "label": self.label, "points": _listed(self.points, "polygons", "corners")}


Shape = Marks | Discs | Lines | Polygons


def projected(points: ArrayLike, up: int = 1) -> np.ndarray:
    """Gives x and the coordinate number `up` of points [..., dimensions]. That is 0 where they have no such one."""
    array = np.asarray(points)
    return np.stack([array[..., 0], array[..., up] if up < array.shape[-1] else np.zeros_like(array[..., 0])], -1)


def _listed(points: ArrayLike, *axes: str) -> list:
    array = np.asarray(points, float)
    if array.shape == (0,):
        return []
    if array.ndim != len(axes) + 1 or not 1 <= array.shape[-1] <= 3 or not np.isfinite(array).all():
        wanted = f"finite, and [{', '.join(axes)}, dimensions] with one to three dimensions"
        raise RunError(f"the points of a shape must be {wanted}; these are {list(array.shape)}")
    return array.tolist()
