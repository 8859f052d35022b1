"""The robots' paths among the obstacles, and how many have arrived or collided over time."""

from functools import cached_property

import numpy as np

from agents.navigator.body import RADIUS
from sim.reports import canvas
from sim.reports.episode import Readout, RecordedEpisode
from sim.reports.panels import fault_panels, moments, needs_close_up, panels
from sim.reports.series import finish
from sim.reports.time_units import time_axis
from sim.reports.timeline import mark_incidents
from sim.runs.reader import RunFolder

NO_OR_YES = ("no", "yes")


class NavigationEpisode(RecordedEpisode):
    """Draws the robots to scale, and colours each by its distance from its goal."""

    node_radius = RADIUS

    @cached_property
    def readouts(self) -> list[Readout]:
        position, velocity = np.split(self.states["state"], 2, axis=2)
        height = [Readout("height", position[..., 2], "m")] if position.shape[2] == 3 else []
        return [
            Readout("distance to the goal", self.states["distance"][..., 0], "m"),
            Readout("speed", np.linalg.norm(velocity, axis=2), "m/s"),
            *height,
            Readout("has reached its goal", self.states["reached"][..., 0], words=NO_OR_YES),
            Readout("has collided", self.states["collided"][..., 0], words=NO_OR_YES),
        ]

    @property
    def goals(self) -> np.ndarray:
        return self.states["goal"][0]


def figures(result: RunFolder) -> canvas.Plots:
    if episode := NavigationEpisode.read(result):
        arrived = episode.states["reached"].mean((1, 2))
        half_have_arrived = int(np.searchsorted(arrived, arrived[-1] / 2))
        yield panels(episode, "paths", moments(episode, [half_have_arrived]), needs_close_up(episode))
        if needs_close_up(episode):
            yield from fault_panels(episode)
    if len(result.steps) > 1:
        yield _arrivals(result)


def _arrivals(result: RunFolder) -> canvas.Plot:
    step_length, across = time_axis(result)
    steps = result.steps
    time = steps.index * step_length
    figure, (axes,) = canvas.canvas()
    axes.plot(time, 100 * steps["reached"], "--", color=canvas.BLUE, label="have reached the goal")
    axes.plot(time, 100 * steps["success"], color=canvas.GREEN, label="have reached it unharmed")
    axes.plot(time, 100 * (1 - steps["safe"]), ":", color=canvas.VERMILION, label="have collided")
    mark_incidents(axes, result)
    finish(axes, "robots (%)", across)
    return canvas.Plot("arrivals", "The shares of the robots so far, as means over the episodes.", figure)
