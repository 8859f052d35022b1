"""The frequencies and the powers over time, and the buses at the worst moment."""

import numpy as np
from matplotlib.colors import CenteredNorm
from matplotlib.lines import Line2D

from sim.columns import Table
from sim.reports import canvas
from sim.reports.graph import draw_labels
from sim.runs.reader import RunFolder

DRAWN_BUSES = 300


def figures(result: RunFolder) -> canvas.Plots:
    episode, states, fates = canvas.first_recorded(result)
    if not states:
        return
    steps, nodes = np.unique(states["step"]), np.unique(states["node"])
    series = {name: values.reshape(len(steps), len(nodes)) for name, values in states.items()}
    whose = f"{len(nodes):,} buses of episode {episode}"
    yield _response(series, steps * result.summary["dt"], whose)
    yield _worst_moment(result, series, fates, whose)


def _response(series: Table, time: np.ndarray, whose: str) -> canvas.Plot:
    figure, (left, right) = canvas.canvas(2, size=(11, 4))
    error = 1000 * series["frequency"]
    control = series["control"]
    drawn = np.argsort(-abs(error).max(0))[:DRAWN_BUSES]
    acting = np.argsort(-abs(control).max(0))[: min(DRAWN_BUSES, control.any(0).sum())]
    left.plot(time, error[:, drawn], color=canvas.GREY, linewidth=0.5, alpha=0.5)
    right.plot(time, control[:, acting], color=canvas.GREY, linewidth=0.5, alpha=0.5)
    left.plot(time, error.mean(1), color="black")
    right.plot(time, (series["load"] - series["renewable"]).sum(1), "--", color=canvas.VERMILION)
    right.plot(time, control.sum(1), color=canvas.BLUE)
    left.set(xlabel="time (s)", ylabel="frequency error (mHz)", xmargin=0)
    right.set(xlabel="time (s)", ylabel="power beyond the schedule (MW)", xmargin=0)
    entries = {"one bus": Line2D([], [], color=canvas.GREY, linewidth=0.5), "mean frequency": left.lines[-1]}
    canvas.legend_below(figure, entries | {"load less renewables": right.lines[-2], "all control": right.lines[-1]})
    caption = f"The frequency and the control at {whose}."
    return canvas.Plot("frequency", caption + canvas.sampling(series["step"][:, 0]), figure)


def _worst_moment(result: RunFolder, series: Table, fates: Table, whose: str) -> canvas.Plot:
    frame = np.argmax(abs(series["frequency"]).max(1))
    nodes = series["node"][0]
    step = series["step"][frame, 0]
    error = 1000 * series["frequency"][frame]
    fates = canvas.among(fates, nodes)
    positions = canvas.positions_of(result, nodes, fates["sender"], fates["receiver"])
    figure, (axes,) = canvas.canvas(size=(8, 6.5))
    legend = canvas.draw_messages(axes, positions, canvas.first_round(fates, step), len(nodes))
    dots = canvas.draw_nodes(axes, positions, error, size=4)
    dots.set(cmap="PuOr_r", norm=CenteredNorm(halfrange=abs(error).max() or 1), edgecolor="black", linewidth=0.3)
    acting = series["control"].any(0)
    if acting.any():
        x, y = positions[acting].T
        axes.scatter(x, y, s=2 * dots.get_sizes(), marker="s", c="none", edgecolors="black", lw=0.6)
        legend["controlled"] = Line2D([], [], color="black", marker="s", fillstyle="none", linestyle="none")
    draw_labels(axes, positions, [result.labels[node] for node in nodes])
    figure.colorbar(dots, ax=axes, shrink=0.8, label="frequency error (mHz)")
    axes.set(title=f"t = {step * result.summary['dt']:g} s", aspect="equal")
    axes.set_axis_off()
    canvas.legend_below(figure, legend)
    caption = f"{whose} at the largest recorded error. A message is the half of its link at the receiver."
    return canvas.Plot("buses", caption, figure)
