"""Draws one frame of a recorded episode as a map: its nodes, their paths and messages, and its overlays."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D

from sim.columns import taken
from sim.reports import canvas
from sim.reports.camera import Camera
from sim.reports.episode import EpisodeFrame, Readout, RecordedEpisode
from sim.reports.graph import draw_labels
from sim.reports.messages import draw_messages
from sim.reports.overlays import draw_overlays
from sim.worlds.shapes import projected

POINTS_AN_INCH = 72
LABELS_AN_INCH = 12  # the labels of more nodes would cover each other
SLACK = 1.3  # a node just outside the square may still have a message or a path inside it
LEAST_DIAMETER = 1.6  # points; a node that is drawn to scale is never smaller


@dataclass(frozen=True)
class MapDrawer:
    """Draws the frames of an episode through one camera, on axes about so many `inches` wide.

    The `readout` colours the nodes, on a scale that holds all its values unless other `limits` are given.
    """

    episode: RecordedEpisode
    camera: Camera
    readout: Readout
    inches: float = 4.0
    limits: tuple[float, float] | None = None

    @property
    def colours(self) -> ScalarMappable:
        """The scale of the nodes' colours, for a colour bar."""
        return ScalarMappable(Normalize(*(self.limits or self.readout.limits)), self.readout.colours)

    def draw(self, axes: Axes, frame: EpisodeFrame, paths_from: int = 0) -> canvas.Legend:
        """Draws a frame, with the nodes' paths from the recorded step at the place `paths_from`."""
        camera = self.camera
        positions = projected(frame.positions, camera.up)
        near = camera.sees(frame, SLACK)
        count = max(1, int(camera.sees(frame).sum()))
        size = canvas.node_size(count) * self.inches / 4
        is_crowd = count > canvas.CROWD
        messages = taken(frame.messages, near[frame.messages["receiver"]])

        legend = draw_messages(axes, positions, messages, size, is_crowd)
        overlays = [overlay for overlay in frame.overlays if not (is_crowd and overlay.is_detail)]
        legend |= draw_overlays(axes, overlays, size, camera.up)
        if self.episode.moves and not is_crowd:
            paths = projected(self.episode.positions[paths_from : frame.index + 1, near], camera.up).swapaxes(0, 1)
            lines = LineCollection(canvas.polylines(paths), color=canvas.PALE, linewidth=size / 10, zorder=1.5)
            axes.add_collection(lines)
            legend["path"] = Line2D([], [], color=canvas.PALE)
        self._draw_nodes(axes, positions[near], self.readout.values[frame.index, near], size)
        if not self.episode.moves and count <= LABELS_AN_INCH * self.inches:
            has_bars = any(overlay.kind == "bars" for overlay in overlays)
            draw_labels(axes, positions, self.episode.labels, gap=size * (1.0 if has_bars else 0.6))
        x, y = camera.centres[frame.index]
        axes.set(xlim=(x - camera.half, x + camera.half), ylim=(y - camera.half, y + camera.half), aspect="equal")
        return legend

    def name_axes(self, axes: Axes) -> None:
        """Names the axes with their unit, or hides them where the places are only a layout."""
        unit = f" ({self.episode.length_unit})" if self.episode.length_unit else ""
        axes.set(xlabel=f"x{unit}", ylabel=f"{'xyz'[self.camera.up]}{unit}")
        if not self.episode.has_positions:
            axes.set_axis_off()

    def _draw_nodes(self, axes: Axes, positions: np.ndarray, values: np.ndarray, size: float) -> None:
        """Draws discs that are `size` points wide, or to scale. One that has no value is hollow."""
        point = 2 * self.camera.half / (self.inches * POINTS_AN_INCH)
        radius = self.episode.node_radius
        width = max(2 * radius, LEAST_DIAMETER * point) if radius else size * point
        discs = EllipseCollection(width, width, 0, units="xy", offsets=positions, offset_transform=axes.transData)
        edge = size / 18 if len(positions) <= canvas.CROWD else 0
        discs.set(facecolor=self.colours.to_rgba(values), edgecolor="#222222", linewidth=edge, zorder=3)
        axes.add_collection(discs)
