"""The field and its estimate on the map, and some stations over time."""

import numpy as np

from sim.columns import Table
from sim.reports import canvas
from sim.reports.series import time_unit
from sim.runs.reader import RunFolder

SHOWN_STEPS = 200
COLUMNS = ("step", "node", "target", "reading", "known", "seen", "scored", "action")


def figures(result: RunFolder) -> canvas.Plots:
    episode, states, fates = canvas.first_recorded(result)
    if not states:
        return
    unit = result.summary["units"].get("cost", "the readings' unit")
    steps = np.unique(states["step"])
    grid = {name: states[name].reshape(len(steps), -1) for name in COLUMNS}
    level, scale = states["climate"].astype(np.float64).T.reshape(2, len(steps), -1)
    grid |= {name: np.where(grid["known"], level + scale * grid[name], np.nan) for name in ("target", "reading")}
    grid["action"] = level + scale * grid["action"]
    if not grid["known"].any():
        return
    yield _maps(result, episode, grid, fates, unit)
    yield _stations(result, episode, grid, unit)


def _maps(result: RunFolder, episode: int, grid: Table, fates: Table, unit: str) -> canvas.Plot:
    """Draws the truth, the readings and the estimates, at the last of the steps with the fewest gaps."""
    now = {name: column[::-1][grid["known"][::-1].sum(1).argmax()] for name, column in grid.items()}
    nodes = now["node"]
    step = now["step"][0]
    seen = now["seen"] > 0
    fates = canvas.among(canvas.first_round(fates, step), nodes)
    positions = canvas.positions_of(result, nodes, fates["sender"], fates["receiver"])
    shown = {"truth": now["target"], "readings": np.where(seen, now["reading"], np.nan), "estimates": now["action"]}
    figure, panels = canvas.canvas(3, size=(12, 4.6), sharex=True, sharey=True)
    legend = canvas.draw_messages(panels[2], positions, fates, len(nodes))
    extremes = np.nanmin([now["target"], now["action"]]), np.nanmax([now["target"], now["action"]])
    for axes, (title, values) in zip(panels, shown.items(), strict=True):
        dots = canvas.draw_nodes(axes, positions, values, size=4)
        dots.set_clim(*extremes)
        if np.isnan(values).any():
            size = dots.get_sizes()[0] ** 0.5 / 2
            (legend["no reading"],) = axes.plot(*positions[np.isnan(values)].T, "x", color=canvas.GREY, markersize=size)
        axes.set(title=title, aspect="equal", xlabel="x (km, or as given)")
        if result.positions is None:
            axes.set_axis_off()
    panels[0].set_ylabel("y (km, or as given)")
    figure.colorbar(dots, ax=panels, shrink=0.8, extend="both", label=f"field ({unit})")
    canvas.legend_below(figure, legend)
    caption = f"{len(nodes):,} stations at step {step} of episode {episode}."
    return canvas.Plot("field", f"{caption} A message is the half of its link at the receiver.", figure)


def _stations(result: RunFolder, episode: int, grid: Table, unit: str) -> canvas.Plot:
    counted = grid["scored"] if grid["scored"].any() else grid["known"]
    candidates = np.flatnonzero(counted.any(0))
    squares = (counted * np.nan_to_num(grid["action"] - grid["target"]) ** 2).sum(0)[candidates]
    errors = np.sqrt(squares / counted.sum(0)[candidates])
    order = errors.argsort()
    figure, panels = canvas.canvas(2, size=(12, 3.8), sharey=True)
    for axes, rank, which in zip(panels, ("median", "largest"), (order[len(order) // 2], order[-1]), strict=True):
        own = {name: column[-SHOWN_STEPS:, candidates[which]] for name, column in grid.items()}
        seconds, across = time_unit(np.ptp(own["step"]) * result.summary["dt"])
        time = own["step"] * result.summary["dt"] / seconds
        seen = own["seen"] > 0
        legend = {
            "truth": axes.plot(time, own["target"], "--", color="black", linewidth=1)[0],
            "estimate": axes.plot(time, own["action"], color=canvas.BLUE)[0],
            "reading": axes.plot(time[seen], own["reading"][seen], ".", color=canvas.GREY)[0],
            "reading held out": axes.plot(time[~seen], own["reading"][~seen], "x", color=canvas.ORANGE)[0],
        }
        name = result.labels[own["node"][0]][:30]
        axes.set_title(f"station {name}: the {rank} RMSE, {errors[which]:.3g}")
        axes.set_xlabel(across)
    panels[0].set_ylabel(f"field ({unit})")
    canvas.legend_below(figure, legend)
    caption = f"Two stations of episode {episode}, over the last of its recorded steps."
    return canvas.Plot("stations", caption + canvas.sampling(grid["step"][:, 0]), figure)
