"""Draws the shapes that a world recorded of itself. Each is a dict, as `sim.worlds.shapes` wrote it."""

from bisect import bisect_right
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Circle

from sim.reports import canvas
from sim.reports.style import legend_label
from sim.runs.reader import RunFolder
from sim.worlds.shapes import projected

COLOURS = (canvas.GREEN, canvas.PURPLE, canvas.GREY, canvas.ORANGE)

Recorded = dict[str, Any]


def shapes_at(result: RunFolder, episode: int, step: int) -> list[Recorded]:
    """Gives what the world drew in a step. It draws only in the first recorded episode."""
    drawings = result.drawings
    latest = bisect_right(drawings, step, key=lambda drawing: drawing["step"]) - 1
    if latest < 0 or drawings[latest]["episode"] != episode:
        return []
    return coloured(drawings[latest]["shapes"])


def coloured(shapes: list[Recorded]) -> list[Recorded]:
    """Gives each shape the colour of its place in the list, and leaves out the empty ones. So colours never shift."""
    return [shape | {"colour": colour} for shape, colour in zip(shapes, cycle(COLOURS)) if shape["points"]]


def draw_shapes(axes: Axes, shapes: list[Recorded], up: int = 1) -> tuple[list[Artist], dict[str, Line2D]]:
    """Draws x of `coloured` shapes against the coordinate number `up`. Gives the artists, and a legend's entries."""
    artists: list[Artist] = []
    legend = {}
    for shape in shapes:
        points = projected(shape["points"], up)
        colour = shape["colour"]
        if shape["kind"] == "discs":
            discs = [Circle(centre, radius) for centre, radius in zip(points, shape["radii"], strict=True)]
            artists.append(axes.add_collection(PatchCollection(discs, color=colour, alpha=0.4, linewidth=0)))
            entry = Line2D([], [], marker="o", markersize=10, linestyle="", color=colour, alpha=0.4)
        elif shape["kind"] == "polygons":
            artists.append(axes.add_collection(PolyCollection(list(points), color=colour, alpha=0.4, linewidth=0)))
            entry = Line2D([], [], marker="s", markersize=10, linestyle="", color=colour, alpha=0.4)
        elif shape["kind"] == "lines":
            artists.append(axes.add_collection(LineCollection(list(points), color=colour, linewidth=2)))
            entry = Line2D([], [], color=colour, linewidth=2)
        else:
            size = np.clip(50 / len(points) ** 0.5, 2, 11)
            (entry,) = axes.plot(*points.T, "+", color=colour, markersize=size, markeredgewidth=size / 7)
            artists.append(entry)
        legend[legend_label(shape["label"])] = entry
    return artists, legend


def outermost_points(shape: Recorded) -> np.ndarray:
    """Gives points [count, 2], seen from above, whose bounding box holds the shape."""
    points = projected(shape["points"]).reshape(-1, 2)
    radii = np.reshape(shape.get("radii", 0), (-1, 1))
    return np.concatenate([points - radii, points + radii])


def on_grid(shape: Recorded, corner: np.ndarray, zoom: float) -> Recorded:
    """Gives the shape for the replay: from above, and in whole numbers from the `corner`."""
    return shape | {
        "points": np.rint((projected(shape["points"]) - corner) * zoom).astype(int).tolist(),
        "radii": np.rint(np.multiply(shape.get("radii", []), zoom)).astype(int).tolist(),
    }
