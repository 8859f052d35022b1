"""The figures that every world has: cost, error and message fates over time."""

from collections.abc import Hashable

import pandas as pd
from matplotlib.axes import Axes

from sim.reports.canvas import BLUE, FATE_COLOURS, GREEN, ORANGE, PURPLE, Plot, Plots, canvas
from sim.reports.style import legend_label
from sim.reports.time_units import time_axis
from sim.reports.timeline import mark_incidents
from sim.runs.reader import RunFolder
from sim.worlds.descriptions import with_unit

CURVES = {
    "central_cost": ("central, same links", ORANGE, (0, (2, 3))),
    "central_perfect_cost": ("central, perfect links", GREEN, "-."),
    "expert_cost": ("centralized expert", "black", "--"),
}


def training_figures(result: RunFolder) -> Plots:
    """Draws the progress of the run's training, if it had one."""
    if result.has("training"):
        yield _training(result.table("training"))


def figures(result: RunFolder) -> Plots:
    """Draws each figure for which the run has data."""
    steps = result.steps
    if len(steps) == 1:
        return
    if result.has("comparison"):
        steps = steps.join(result.table("comparison"))
    step_length, across = time_axis(result)
    steps = steps.set_axis(steps.index * step_length).rename_axis(across)
    if "cost" in steps:
        yield _cost(result, steps)
    if "max_abs_error" in steps:
        yield _error(result, steps)
    if steps["sent"].any():
        yield _messages(result, steps)
    if "components" in steps:
        yield _components(result, steps)


def _training(history: pd.DataFrame) -> Plot:
    if history["validation"].iloc[0] > 3 * history["validation"].iloc[1:].max():
        history = history.iloc[1:]  # the untrained network would flatten the rest
    figure, (axes,) = canvas()
    axes.plot(history["loss"], "--", color=ORANGE, label="training loss")
    axes.plot(history["validation"], color=BLUE, label="validation")
    axes.plot(history["validation_cost"], ":", color=GREEN, label="validation, cost alone")
    axes.plot(history["validation"].nsmallest(1), "o", color="black", label="kept")
    finish(axes, "objective", "iteration", logarithmic=True)
    return Plot("training", "Training. The other figures show the kept network on the test episodes.", figure)


def _cost(result: RunFolder, steps: pd.DataFrame) -> Plot:
    """Draws the cost of each step. Here and below, `steps` is indexed by time, under the label of that axis."""
    figure, (axes,) = canvas()
    axes.plot(steps["cost"], color=BLUE, linewidth=2, label=legend_label(result.summary["controller"]))
    for column, (label, colour, style) in CURVES.items():
        if column in steps:
            axes.plot(steps[column], color=colour, linestyle=style, label=label)
    cost = result.metric("cost")
    mark_incidents(axes, result)
    finish(axes, with_unit(f"{cost.title} of a step", cost.unit), steps.index.name, logarithmic=True)
    return Plot("cost", f"The {cost.title} of each step, as a mean over the episodes.", figure)


def _error(result: RunFolder, steps: pd.DataFrame) -> Plot:
    figure, (axes,) = canvas()
    axes.plot(steps["max_abs_deviation"], "--", color=GREEN, label="against central on perfect links")
    exact = "" if steps["max_abs_error"].any() else " (exactly 0)"
    axes.plot(steps["max_abs_error"], color=BLUE, label=f"against central on the same links{exact}")
    mark_incidents(axes, result)
    finish(axes, "largest difference in an action", steps.index.name, logarithmic=True)
    caption = "The distributed actions against the centralized computation on the same readings."
    return Plot("error", f"{caption} On the same links only rounding may show.", figure)


def _messages(result: RunFolder, steps: pd.DataFrame) -> Plot:
    figure, (axes,) = canvas(size=(7.5, 2.6))
    fates = [fate for fate in FATE_COLOURS if steps[fate].any()]
    colours = [FATE_COLOURS[fate] for fate in fates]
    labels = [fate.replace("_", " ") for fate in fates]
    each_episode = steps[fates].T / result.summary["episodes"]
    axes.stackplot(steps.index, each_episode, colors=colours, labels=labels, step="post")
    mark_incidents(axes, result)
    finish(axes, "messages a step", steps.index.name)
    return Plot("messages", "What became of the messages sent in each step of an episode.", figure)


def _components(result: RunFolder, steps: pd.DataFrame) -> Plot:
    figure, (axes,) = canvas(size=(7.5, 2.6))
    axes.step(steps.index, steps["components"], where="post", color=PURPLE, label="mean of the episodes")
    axes.set_ylim(bottom=0)
    mark_incidents(axes, result)
    finish(axes, "connected components", steps.index.name)
    return Plot("components", "The groups that each step's delivered messages join the nodes into.", figure)


def finish(axes: Axes, label: str, across: Hashable, logarithmic: bool = False) -> None:
    """Labels a plot and gives it its legend. A `logarithmic` one stays linear if its values are all of a size."""
    if logarithmic and axes.dataLim.ymax > 10 * axes.dataLim.minposy:
        axes.set_yscale("log", nonpositive="mask")
    axes.set(xlabel=across, ylabel=label)
    axes.margins(x=0)
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
