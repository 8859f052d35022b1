"""The figure of a user's own world: its nodes, their paths and messages, and the shapes that it draws."""

import numpy as np
from matplotlib.figure import Figure

from sim.reports import canvas
from sim.reports.shapes import draw_shapes, shapes_at
from sim.runs.reader import RunFolder
from sim.worlds.shapes import projected

MOMENTS = (0, 0.15, 1)  # the shares of the recorded time that get a panel


def figures(result: RunFolder) -> canvas.Plots:
    """A world in three dimensions is drawn from above, and below that from the side."""
    episode, states, fates = canvas.first_recorded(result)
    if not states or ("position" not in states and result.positions is None):
        return
    steps, nodes = np.unique(states["step"]), np.unique(states["node"])
    if "position" in states:
        paths = states["position"].reshape(len(steps), len(nodes), -1)
    else:
        assert result.positions is not None
        paths = result.positions[nodes][None].repeat(len(steps), 0)
    fates = canvas.among(fates, nodes)
    frames = np.unique(np.ceil(np.array(MOMENTS) * (len(steps) - 1)).astype(int))
    views = {1: "y", 2: "z"} if paths.shape[2] == 3 else {1: "y"}

    figure = Figure(figsize=(4 * len(frames), 0.9 + 4 * len(views)), dpi=110, layout="compressed")
    panels = figure.subplots(len(views), len(frames), squeeze=False, sharex=True, sharey="row")
    legend = {}
    for row, (up, name) in zip(panels, views.items(), strict=True):
        row[0].set_ylabel(name)
        for axes, frame in zip(row, frames, strict=True):
            so_far = projected(paths[: frame + 1], up)
            if "position" in states:
                legend["path"] = canvas.draw_lines(
                    axes, so_far.swapaxes(0, 1), len(nodes), color=canvas.GREY, alpha=0.4
                )
            legend |= canvas.draw_messages(axes, so_far[-1], canvas.first_round(fates, steps[frame]), len(nodes))
            legend |= draw_shapes(axes, shapes_at(result, episode, steps[frame]), up)[1]
            canvas.draw_nodes(axes, so_far[-1], "black")
            axes.set(title=f"t = {steps[frame] * result.summary['dt']:g} s", xlabel="x", aspect="equal")
    canvas.legend_below(figure, legend)
    caption = f"{len(nodes):,} nodes of episode {episode}. A message is the half of its link at the receiver."
    yield canvas.Plot("world", caption, figure)
