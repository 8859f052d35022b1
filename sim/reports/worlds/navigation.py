"""The robots' paths among the obstacles, and how many have arrived or collided over time."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from agents.navigator.body import RADIUS
from sim.columns import Table
from sim.reports import canvas
from sim.reports.series import finish
from sim.reports.shapes import draw_shapes, shapes_at
from sim.runs.reader import RunFolder
from sim.worlds.shapes import projected

CLOSE_UP = 100  # of a much larger team, only a square with about so many robots is drawn


def figures(result: RunFolder) -> canvas.Plots:
    episode, states, fates = canvas.first_recorded(result)
    if states:
        yield _paths(result, episode, states, fates)
    if len(result.steps) > 1:
        yield _arrivals(result)


def _paths(result: RunFolder, episode: int, states: Table, fates: Table) -> canvas.Plot:
    """Draws the start, the time when half have arrived, and the end. Space is seen from above and from the side."""
    steps, nodes = np.unique(states["step"]), np.unique(states["node"])
    paths = states["position"].reshape(len(steps), len(nodes), -1)
    arrived = states["reached"].reshape(len(steps), -1).mean(1)
    frames = np.unique([0, np.searchsorted(arrived, arrived[-1] / 2), len(steps) - 1])
    fates = canvas.among(fates, nodes)
    views = {1: "y (m)", 2: "z (m)"} if paths.shape[2] == 3 else {1: "y (m)"}
    shown = min(len(nodes), CLOSE_UP) if len(nodes) > 3 * CLOSE_UP else len(nodes)

    figure = Figure(figsize=(4.2 * len(frames), 0.9 + 4.2 * len(views)), dpi=110, layout="compressed")
    panels = figure.subplots(len(views), len(frames), squeeze=False, sharex=True, sharey="row")
    legend: dict[str, Any] = {}
    for row, (up, name) in zip(panels, views.items(), strict=True):
        row[0].set_ylabel(name)
        seen = projected(paths, up)
        for axes, frame in zip(row, frames, strict=True):
            legend |= draw_shapes(axes, shapes_at(result, episode, steps[frame]), up)[1]
            legend["path"] = canvas.draw_lines(axes, seen[: frame + 1].swapaxes(0, 1), shown, color="black", alpha=0.25)
            legend |= canvas.draw_messages(axes, seen[frame], canvas.first_round(fates, steps[frame]), shown)
            legend["robot"] = _draw_robots(axes, seen[frame])
            axes.set(title=f"t = {steps[frame] * result.summary['dt']:g} s", xlabel="x (m)", aspect="equal")
        if shown < len(nodes):
            middle = np.median(seen[0], 0)
            half = np.sort(abs(seen[0] - middle).max(1))[shown]
            row[0].set(xlim=(middle[0] - half, middle[0] + half), ylim=(middle[1] - half, middle[1] + half))
    canvas.legend_below(figure, legend)
    which = f"The {len(nodes):,} robots" if shown == len(nodes) else f"The middle of a field of {len(nodes):,} robots"
    caption = f"{which} in episode {episode}, to scale. A message is the half of its link at the receiver."
    return canvas.Plot("paths", caption + canvas.sampling(steps), figure)


def _draw_robots(axes: Axes, positions: np.ndarray) -> Line2D:
    """Draws each robot at its true size. Gives an entry for the legend."""
    size = 2 * RADIUS
    options = {"offsets": positions, "offset_transform": axes.transData, "color": "black", "linewidth": 0, "zorder": 3}
    axes.add_collection(EllipseCollection(size, size, 0, units="xy", **options))
    return Line2D([], [], marker="o", markersize=4, linestyle="", color="black")


def _arrivals(result: RunFolder) -> canvas.Plot:
    steps = result.steps
    seconds = steps.index * result.summary["dt"]
    figure, (axes,) = canvas.canvas()
    axes.plot(seconds, 100 * steps["reached"], "--", color=canvas.BLUE, label="have reached the goal")
    axes.plot(seconds, 100 * steps["success"], color=canvas.GREEN, label="have reached it unharmed")
    axes.plot(seconds, 100 * (1 - steps["safe"]), ":", color=canvas.VERMILION, label="have collided")
    finish(axes, "robots (%)", "time (s)")
    return canvas.Plot("arrivals", "The shares of the robots so far, as means over the episodes.", figure)
