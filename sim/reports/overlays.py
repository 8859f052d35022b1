"""What a map shows beside its nodes and messages: a world's own shapes, and the marks of its faults."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection, PolyCollection
from matplotlib.lines import Line2D

from sim.reports import canvas
from sim.reports.style import legend_label
from sim.worlds.incidents import Incident
from sim.worlds.shapes import projected

WORLD_COLOURS = (canvas.GREEN, canvas.PURPLE, canvas.GREY, canvas.ORANGE)
ASLEEP = 1  # the codes in the record's column `outage`
CRASHED = 2
FEW_MARKS = 200
OPACITY = 0.4
FAULT_OPACITY = 0.2
LINE_WIDTHS = {"lines": 0.25, "links": 0.1, "bars": 0.45}  # as shares of a node's diameter
MARKERS: dict[str, tuple[float, dict[str, Any]]] = {  # the size, as a share of a node's diameter, and the look
    "marks": (1.3, {"marker": "+", "zorder": 2.5}),
    "rings": (1.7, {"marker": "o", "fillstyle": "none", "zorder": 4}),
    "squares": (1.5, {"marker": "s", "fillstyle": "none", "zorder": 4}),
    "blanks": (1.0, {"marker": "o", "markerfacecolor": "white", "zorder": 4}),
    "crosses": (1.5, {"marker": "X", "markeredgecolor": "white", "zorder": 5}),
}

OverlayKind = Literal[
    "discs", "polygons", "lines", "links", "bars", "breaks", "marks", "rings", "squares", "blanks", "crosses"
]


@dataclass(frozen=True)
class Overlay:
    """Holds things of one kind and colour, which share an entry in the legend.

    `points` is [count, dimensions], or [count, corners, dimensions] for polygons and every kind of line.
    """

    kind: OverlayKind
    label: str
    colour: str
    points: np.ndarray
    radii: np.ndarray = field(default_factory=lambda: np.zeros(0))
    is_fault: bool = False

    @property
    def opacity(self) -> float:
        """How much a disc or a polygon hides of what is under it."""
        return FAULT_OPACITY if self.is_fault else OPACITY

    @property
    def is_detail(self) -> bool:
        """Whether it is many small marks, which in a crowd would only hide the nodes."""
        return self.kind in ("marks", "squares", "bars") and len(self.points) > FEW_MARKS

    def outermost_points(self, up: int = 1) -> np.ndarray:
        """Gives points [count, 2] whose bounding box holds the overlay, as x against the coordinate number `up`."""
        points = projected(self.points, up).reshape(-1, 2)
        if self.kind != "discs":
            return points
        return np.concatenate([points - self.radii[:, None], points + self.radii[:, None]])


def shape_overlays(shapes: Sequence[dict[str, Any]]) -> list[Overlay]:
    """Reads recorded shapes. Each has the colour of its place in the list, so that an empty one shifts no colour."""
    return [
        Overlay(
            kind=shape["kind"],
            label=shape["label"],
            colour=canvas.VERMILION if shape.get("is_fault") else colour,
            points=np.array(shape["points"], float),
            radii=np.array(shape.get("radii", ()), float),
            is_fault=shape.get("is_fault", False),
        )
        for shape, colour in zip(shapes, cycle(WORLD_COLOURS))
    ]


def outage_overlays(positions: np.ndarray, outage: np.ndarray) -> list[Overlay]:
    """Marks the nodes that are asleep, and those that have crashed."""
    return [
        Overlay("blanks", "asleep", canvas.GREY, positions[outage == ASLEEP], is_fault=True),
        Overlay("crosses", "crashed", canvas.VERMILION, positions[outage == CRASHED], is_fault=True),
    ]


def incident_overlays(incident: Incident, positions: np.ndarray, colour: str) -> list[Overlay]:
    """Marks the nodes and the links of an incident, which names them by their rows in `positions`."""
    nodes = positions[np.array(incident.nodes, int)]
    links = positions[np.array(incident.links, int).reshape(-1, 2)]
    return [
        Overlay("rings", incident.label, colour, nodes, is_fault=True),
        Overlay("breaks", incident.label, colour, links, is_fault=True),
    ]


def draw_overlays(axes: Axes, overlays: Iterable[Overlay], size: float, up: int = 1) -> canvas.Legend:
    """Draws x against the coordinate number `up`, on a map whose nodes are `size` points wide."""
    legend = {}
    for overlay in overlays:
        if len(overlay.points):
            legend[legend_label(overlay.label)] = _draw(axes, overlay, projected(overlay.points, up), size)
    return legend


def _draw(axes: Axes, overlay: Overlay, points: np.ndarray, size: float) -> Line2D:
    """Draws one overlay at its projected `points`, and gives its entry for the legend."""
    colour = overlay.colour
    if overlay.kind in MARKERS:
        share, look = MARKERS[overlay.kind]
        least = min(8, 60 / len(points) ** 0.5) if overlay.is_fault else 0  # a few must show in any crowd
        edge = size / (20 if overlay.kind == "crosses" else 7)
        axes.plot(*points.T, linestyle="", color=colour, markersize=max(least, share * size), mew=edge, **look)
        return Line2D([], [], linestyle="", color=colour, markersize=9, **look)
    if overlay.kind in LINE_WIDTHS:
        width = LINE_WIDTHS[overlay.kind]
        layer = 1.5 if overlay.kind == "links" else 2.2
        lines = LineCollection(canvas.polylines(points), color=colour, lw=width * size, zorder=layer, capstyle="butt")
        axes.add_collection(lines)
        return Line2D([], [], color=colour, linewidth=width * 9)
    if overlay.kind == "breaks":
        cross: dict[str, Any] = {"color": colour, "marker": "X", "markersize": 11, "markeredgecolor": "white"}
        axes.add_collection(LineCollection(list(points), color=colour, linewidth=3, zorder=2.8))
        axes.plot(*points.mean(1).T, linestyle="", zorder=5, **cross)
        return Line2D([], [], linewidth=3, **cross)
    fill: dict[str, Any] = {"color": colour, "alpha": overlay.opacity, "linewidth": 0}
    if overlay.kind == "discs":
        widths = 2 * overlay.radii
        places: dict[str, Any] = {"units": "xy", "offsets": points, "offset_transform": axes.transData}
        axes.add_collection(EllipseCollection(widths, widths, 0, **places, **fill))
    else:
        axes.add_collection(PolyCollection(points, **fill))  # type: ignore[arg-type]
    return Line2D([], [], marker="o" if overlay.kind == "discs" else "s", markersize=10, markeredgewidth=0, **fill)
