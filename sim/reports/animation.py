"""Draws a recorded episode as an animation: a map, with its legend and a timeline of the faults."""

import textwrap
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from sim.progress import Progress
from sim.reports import canvas
from sim.reports.camera import Camera
from sim.reports.episode import RecordedEpisode
from sim.reports.maps import MapDrawer
from sim.reports.style import drawable, make_text_literal
from sim.reports.time_units import time_axis
from sim.reports.timeline import incident_colours, spans_by_label

FRAMES = 120
MESSAGES = 3_000_000  # that are drawn in all frames together
SECONDS = 8
TRAIL = 0.08  # a node's path is drawn over this share of the episode
TIMELINE_ROWS = 5

# The parts of the picture, in inches.
WIDTH = 7.6
MAP = 5.4
EDGE = 0.15
TITLE = 0.4
ROW = 0.2
TICKS = 0.5
ROW_NAMES = 0.9


class Animation:
    """Draws the frames of an episode, one after another, on the same `figure`. `rate` is in frames a second."""

    def __init__(self, episode: RecordedEpisode) -> None:
        self.episode = episode
        each = len(episode.messages.sent["step"]) / len(episode.rounds) + len(episode.nodes)
        self.frames = episode.frames(int(np.clip(MESSAGES / each, 2, FRAMES)))
        self.rate = max(1, round(len(self.frames) / SECONDS))
        self.drawer = MapDrawer(episode, Camera.around(self.frames), episode.readouts[0], MAP)
        steps = episode.result.summary["steps"]
        self.step_length, self.time_label = time_axis(episode.result)
        self.spans = dict(list(spans_by_label(episode.incidents, steps).items())[:TIMELINE_ROWS]) if steps > 1 else {}
        self.foot = TICKS + ROW * len(self.spans) + EDGE if self.spans else EDGE
        self.figure = Figure(figsize=(WIDTH, round(self.foot + MAP + TITLE, 1)), dpi=100)
        self.map = self._axes(EDGE, self.foot, MAP, MAP)

    def drawn(self, progress: Progress) -> Iterator[None]:
        """Puts each frame on the figure in turn."""
        legend: canvas.Legend = {}
        for frame in self.frames:  # the legend must name from the start what any frame shows
            legend |= self.drawer.draw(self.map, frame)
            self._clear_map()
        self._draw_surroundings(legend)
        cursor = self._draw_timeline() if self.spans else None
        make_text_literal(self.figure)
        trail = max(1, round(TRAIL * len(self.episode.steps)))
        for number, frame in enumerate(self.frames):
            progress("animating", number / len(self.frames))
            self.drawer.draw(self.map, frame, max(0, frame.index - trail))
            self.map.set_title(drawable(self.episode.title(frame)), loc="left", parse_math=False)
            make_text_literal(self.map)
            if cursor is not None:
                cursor.set_xdata([frame.step * self.step_length] * 2)
            yield
            self._clear_map()

    def _clear_map(self) -> None:
        for artist in [*self.map.collections, *self.map.lines, *self.map.texts]:
            artist.remove()

    def _draw_surroundings(self, legend: canvas.Legend) -> None:
        """Draws what never changes: the map's border and scale, the legend, and the colour bar."""
        self.map.set(xticks=[], yticks=[])
        self.map.spines[:].set_color(canvas.PALE)
        if self.episode.has_positions:
            length = canvas.round_length(self.drawer.camera.half / 2)
            text = f"{length:g} {self.episode.length_unit}".strip()
            self.map.add_artist(AnchoredSizeBar(self.map.transData, length, text, "lower right", frameon=False))
        node = Line2D([], [], marker="o", linestyle="", color=self.drawer.colours.cmap(0.5), markeredgecolor="#222222")
        entries = {self.episode.nouns[0]: node} | legend
        self.map.legend(entries.values(), entries, loc="upper left", bbox_to_anchor=(1.02, 1.015), frameon=False)
        bar = self._axes(EDGE + MAP + 0.3, self.foot, 0.15, 0.42 * MAP)
        self.figure.colorbar(self.drawer.colours, cax=bar).set_label(textwrap.fill(self.drawer.readout.label, 28))

    def _draw_timeline(self) -> Line2D:
        """Draws a row of bars for each kind of incident. Gives the line that marks the present."""
        summary = self.episode.result.summary
        axes = self._axes(EDGE + ROW_NAMES, TICKS, MAP - ROW_NAMES, ROW * len(self.spans))
        colours = incident_colours(self.episode.incidents)
        for row, (label, spans) in enumerate(self.spans.items()):
            bars = [(start * self.step_length, (end - start) * self.step_length) for start, end in spans]
            axes.broken_barh(bars, (row - 0.25, 0.5), color=colours[label], alpha=0.6, linewidth=0)
        axes.set_yticks(range(len(self.spans)), [drawable(label[:12]) for label in self.spans], parse_math=False)
        axes.set(xlim=(0, summary["steps"] * self.step_length), ylim=(len(self.spans) - 0.5, -0.5))
        axes.set_xlabel(self.time_label, labelpad=1)
        axes.tick_params(left=False)
        axes.spines[["top", "left", "right"]].set_visible(False)
        return axes.axvline(0, color=canvas.BLACK, linewidth=1.5, clip_on=False)

    def _axes(self, left: float, bottom: float, width: float, height: float) -> Axes:
        """Adds axes at a place that is given in inches."""
        across, up = self.figure.get_size_inches()
        return self.figure.add_axes((left / across, bottom / up, width / across, height / up))
