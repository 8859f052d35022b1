"""The field and its estimate on the map, and some stations over time."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from sim.reports import canvas
from sim.reports.camera import Camera
from sim.reports.episode import Readout, RecordedEpisode
from sim.reports.maps import MapDrawer
from sim.reports.overlays import Overlay
from sim.reports.panels import HALVES, INCHES, fault_panels
from sim.reports.time_units import time_axis
from sim.reports.timeline import mark_incidents
from sim.runs.reader import RunFolder

SHOWN_STEPS = 200


class SensorEpisode(RecordedEpisode):
    """Gives the stations' numbers in the field's own unit, where the record has them as standard deviations."""

    @cached_property
    def readouts(self) -> list[Readout]:
        estimate = self.in_units("action")
        truth = np.where(self.flag("known"), self.in_units("target"), np.nan)
        return [
            Readout("estimate", estimate, self.unit),
            Readout("truth", truth, self.unit),
            Readout("reading", np.where(self.flag("seen"), self.in_units("reading"), np.nan), self.unit),
            Readout("error of the estimate", estimate - truth, self.unit, is_signed=True),
        ]

    @property
    def unit(self) -> str:
        return self.result.summary["units"].get("cost", "")

    def flag(self, name: str) -> np.ndarray:
        """Gives a field of the state that is 0 or 1 as booleans, [steps, nodes]."""
        return self.states[name][..., 0] > 0

    def in_units(self, name: str) -> np.ndarray:
        """Gives a field of the state that is an anomaly in the field's own unit, [steps, nodes]."""
        level, scale = np.moveaxis(self.states["climate"].astype(np.float64), 2, 0)
        return level + scale * self.states[name][..., 0]

    def domain_overlays(self, index: int) -> list[Overlay]:
        if len(self.nodes) > canvas.CROWD:
            return []
        return [Overlay("squares", "no reading", canvas.GREY, self.positions[index][~self.flag("seen")[index]])]


def figures(result: RunFolder) -> canvas.Plots:
    episode = SensorEpisode.read(result)
    if episode is not None and episode.flag("known").any():
        yield _maps(episode)
        yield from fault_panels(episode)
        yield _stations(episode)


def _maps(episode: SensorEpisode) -> canvas.Plot:
    """Draws the truth, the readings, the estimates and their errors, at the last of the steps with the fewest gaps."""
    known = episode.flag("known").sum(1)
    index = int(np.flatnonzero(known == known.max())[-1])
    frame = episode.frame(index)
    bare = replace(frame, messages={name: column[:0] for name, column in frame.messages.items()}, overlays=[])
    estimate, truth, reading, error = episode.readouts
    field = np.array([readout.values[index] for readout in (estimate, truth, reading)])
    limits = replace(estimate, values=field).limits
    error_limits = replace(error, values=error.values[index]).limits
    camera = Camera.around([frame])
    drawers = [MapDrawer(episode, camera, readout, INCHES, limits) for readout in (truth, reading, estimate)]
    drawers.append(MapDrawer(episode, camera, error, INCHES, error_limits))
    figure, panels = canvas.canvas(2, size=(9.4, 8.4), rows=2)
    legend: canvas.Legend = {}
    for axes, drawer in zip(panels, drawers, strict=True):
        legend |= drawer.draw(axes, frame if drawer.readout is estimate else bare)
        drawer.name_axes(axes)
        axes.set_title(drawer.readout.label)
        figure.colorbar(drawer.colours, ax=axes, shrink=0.7)
    canvas.legend_below(figure, legend)
    caption = f"The {episode.whose()} at {episode.title(frame) or 'its only step'}. A hollow one has no value."
    return canvas.Plot("field", f"{caption} {HALVES}", figure)


def _stations(episode: SensorEpisode) -> canvas.Plot:
    estimate, truth, reading, error = (readout.values for readout in episode.readouts)
    held_out = np.where(episode.flag("known") & ~episode.flag("seen"), episode.in_units("reading"), np.nan)
    counted = episode.flag("scored") if episode.flag("scored").any() else episode.flag("known")
    candidates = np.flatnonzero(counted.any(0))
    errors = np.sqrt((counted * np.nan_to_num(error) ** 2).sum(0)[candidates] / counted.sum(0)[candidates])
    order = errors.argsort()
    step_length, across = time_axis(episode.result)
    time = episode.steps[-SHOWN_STEPS:] * step_length
    figure, panels = canvas.canvas(size=(7.5, 6), rows=2, sharex=True)
    for axes, rank, which in zip(panels, ("median", "largest"), (order[len(order) // 2], order[-1]), strict=True):
        own = slice(-SHOWN_STEPS, None), candidates[which]
        legend = {
            "truth": axes.plot(time, truth[own], "--", color="black", linewidth=1)[0],
            "estimate": axes.plot(time, estimate[own], color=canvas.BLUE)[0],
            "reading": axes.plot(time, reading[own], ".", color=canvas.GREY)[0],
            "reading held out": axes.plot(time, held_out[own], "x", color=canvas.ORANGE)[0],
        }
        legend |= mark_incidents(axes, episode.result, episode.number)
        name = episode.labels[candidates[which]][:30]
        axes.set_title(f"station {name}: the {rank} RMSE, {errors[which]:.3g} {episode.unit}")
        axes.set_ylabel(f"field ({episode.unit})" if episode.unit else "field")
    panels[-1].set_xlabel(across)
    canvas.legend_below(figure, legend)
    caption = f"Two stations of episode {episode.number}, over the last of its recorded steps."
    return canvas.Plot("stations", caption + canvas.sampling(episode.steps), figure)
