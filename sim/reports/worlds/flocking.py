"""The flock's trajectories, with its links."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sim.columns import taken
from sim.reports import canvas
from sim.runs.reader import RunFolder

MOMENTS = (0, 0.15, 1)  # the parts of the recorded time that get a panel
ARROW_SECONDS = 0.2
CLOSE_UP = 150


def figures(result: RunFolder) -> canvas.Plots:
    episode, states, fates = canvas.first_recorded(result)
    if not states:
        return
    steps, nodes = np.unique(states["step"]), np.unique(states["node"])
    paths = states["state"].reshape(len(steps), len(nodes), 4)
    frames = np.unique(np.ceil(np.array(MOMENTS) * (len(steps) - 1)).astype(int))
    titles = [f"t = {steps[frame] * result.summary['dt']:g} s" for frame in frames]
    which = f"{len(nodes):,} robots"
    if len(nodes) > 2 * CLOSE_UP:
        yield _overview(paths[frames], titles, episode)
        middle = np.argsort(np.linalg.norm(paths[0, :, :2] - paths[0, :, :2].mean(0), axis=1))[:CLOSE_UP]
        paths = paths[:, middle]
        nodes = nodes[middle]
        which = f"The middle {CLOSE_UP} robots"
    figure, panels = _panels(titles)
    legend = {}
    for axes, frame in zip(panels, frames, strict=True):
        now = paths[frame]
        positions = np.full((result.summary["graph"]["nodes"], 2), np.nan)
        positions[nodes] = now[:, :2]
        trails = paths[: frame + 1, :, :2].transpose(1, 0, 2)
        legend["path"] = canvas.draw_lines(axes, trails, len(nodes), color=canvas.GREY, alpha=0.4)
        first_round = np.isin(fates["round"], fates["round"][fates["step"] == steps[frame]][:1])
        drawn = taken(fates, first_round & np.isin(fates["receiver"], nodes))
        legend |= canvas.draw_messages(axes, positions, drawn, len(nodes))
        canvas.draw_nodes(axes, now, "black")
        axes.quiver(*now.T, angles="xy", scale_units="xy", scale=1 / ARROW_SECONDS, width=0.004, zorder=3)
    canvas.legend_below(figure, legend)
    caption = f"{which} of episode {episode}, with their velocities and their paths so far."
    yield canvas.Plot("trajectories", f"{caption} A message is the half of its link at the receiver.", figure)


def _overview(states: np.ndarray, titles: list[str], episode: int) -> canvas.Plot:
    figure, panels = _panels(titles)
    for axes, now in zip(panels, states, strict=True):
        dots = canvas.draw_nodes(axes, now, np.linalg.norm(now[:, 2:] - now[:, 2:].mean(0), axis=1), size=1.5)
        figure.colorbar(dots, ax=axes, location="bottom", label="distance from the mean velocity (m/s)")
    return canvas.Plot("flock", f"{states.shape[1]:,} robots of episode {episode}.", figure)


def _panels(titles: list[str]) -> tuple[Figure, list[Axes]]:
    figure, panels = canvas.canvas(len(titles), size=(4 * len(titles), 4.6))
    for axes, title in zip(panels, titles, strict=True):
        axes.set(title=title, xlabel="x (m)")
        axes.set_aspect("equal", "datalim")
    panels[0].set_ylabel("y (m)")
    return figure, panels
