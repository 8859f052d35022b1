"""The flock's trajectories, with its links."""

import numpy as np

from sim.engines.chunk import taken
from sim.reports import canvas
from sim.runs.result import Result

MOMENTS = (0, 0.15, 1)  # the parts of the recorded time that get a panel
ARROW_SECONDS, ARROW_NODES = 0.2, 300


def figures(result: Result) -> canvas.Plots:
    episode, states, fates = canvas.first_recorded(result)
    if not states:
        return
    steps, nodes = np.unique(states["step"]), np.unique(states["node"])
    paths = states["state"].reshape(len(steps), len(nodes), 4)
    frames = np.unique(np.ceil(np.array(MOMENTS) * (len(steps) - 1)).astype(int))
    figure, panels = canvas.canvas(len(frames), size=(4 * len(frames), 4.6))
    legend = {}
    for axes, frame in zip(panels, frames, strict=True):
        now, positions = paths[frame], np.full((result.summary["graph"]["nodes"], 2), np.nan)
        positions[nodes] = now[:, :2]
        trails = paths[: frame + 1, :, :2].transpose(1, 0, 2)
        legend["path"] = canvas.draw_lines(axes, trails, len(nodes), color=canvas.GREY, alpha=0.4)
        first_round = np.isin(fates["round"], fates["round"][fates["step"] == steps[frame]][:1])
        legend |= canvas.draw_messages(axes, positions, taken(fates, first_round), len(nodes))
        canvas.draw_nodes(axes, now, "black")
        if len(nodes) <= ARROW_NODES:
            axes.quiver(*now.T, angles="xy", scale_units="xy", scale=1 / ARROW_SECONDS, width=0.004, zorder=3)
        axes.set(title=f"t = {steps[frame] * result.summary['dt']:g} s", xlabel="x (m)")
        axes.set_aspect("equal", "datalim")
    panels[0].set_ylabel("y (m)")
    canvas.legend_below(figure, legend)
    caption = f"{len(nodes):,} robots of episode {episode}, with their velocities and their paths so far."
    yield canvas.Plot("trajectories", f"{caption} A message is the half of its link at the receiver.", figure)
