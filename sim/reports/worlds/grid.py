"""The frequencies and the powers over time, and the buses at the worst moment and when a fault strikes."""

from functools import cached_property

import numpy as np
from matplotlib.lines import Line2D

from sim.reports import canvas
from sim.reports.episode import Readout, RecordedEpisode
from sim.reports.overlays import Overlay
from sim.reports.panels import moments, panels
from sim.reports.time_units import time_axis
from sim.reports.timeline import mark_incidents
from sim.runs.reader import RunFolder

DRAWN_BUSES = 300


class GridEpisode(RecordedEpisode):
    """Colours a bus by its frequency, and marks the buses that the controller acts on."""

    @cached_property
    def readouts(self) -> list[Readout]:
        return [
            Readout("frequency error", self.states["frequency"][..., 0], "Hz", is_signed=True),
            Readout("control", self.states["control"][..., 0], "MW"),
            Readout("load beyond the schedule", self.states["load"][..., 0], "MW"),
            Readout("renewables beyond the schedule", self.states["renewable"][..., 0], "MW"),
        ]

    @cached_property
    def controlled(self) -> np.ndarray:
        """Whether each bus injects any control during the episode."""
        return np.asarray(self.states["control"].any((0, 2)))

    def domain_overlays(self, index: int) -> list[Overlay]:
        return [Overlay("squares", "controlled", canvas.GREY, self.positions[index][self.controlled])]


def figures(result: RunFolder) -> canvas.Plots:
    if episode := GridEpisode.read(result):
        yield _response(episode)
        worst = int(abs(episode.states["frequency"]).max((1, 2)).argmax())
        plot = panels(episode, "buses", moments(episode, [worst]))
        largest = f"The largest recorded error is at t = {episode.time(episode.steps[worst])}."
        yield canvas.Plot(plot.name, f"{plot.caption} {largest}", plot.figure)


def _response(episode: GridEpisode) -> canvas.Plot:
    error, control, load, renewable = (readout.values for readout in episode.readouts)
    step_length, across = time_axis(episode.result)
    time = episode.steps * step_length
    drawn = np.argsort(-abs(error).max(0))[:DRAWN_BUSES]
    acting = np.argsort(-abs(control).max(0))[: min(DRAWN_BUSES, episode.controlled.sum())]
    figure, (upper, lower) = canvas.canvas(size=(7.5, 6.4), rows=2, sharex=True)
    upper.plot(time, error[:, drawn], color=canvas.GREY, linewidth=0.5, alpha=0.5)
    lower.plot(time, control[:, acting], color=canvas.GREY, linewidth=0.5, alpha=0.5)
    legend = {
        "one bus": Line2D([], [], color=canvas.GREY, linewidth=0.5),
        "mean frequency": upper.plot(time, error.mean(1), color="black")[0],
        "load less renewables": lower.plot(time, (load - renewable).sum(1), "--", color=canvas.VERMILION)[0],
        "all control": lower.plot(time, control.sum(1), color=canvas.BLUE)[0],
    }
    upper.set(ylabel="frequency error (Hz)", xmargin=0)
    lower.set(xlabel=across, ylabel="power beyond the schedule (MW)", xmargin=0)
    for axes in (upper, lower):
        legend |= mark_incidents(axes, episode.result, episode.number)
    canvas.legend_below(figure, legend)
    caption = f"The frequency and the control at the {episode.whose()}."
    return canvas.Plot("frequency", caption + canvas.sampling(episode.steps), figure)
