"""Where a city's vehicles queue, and how its busiest signal serves them."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize

from sim.columns import Table
from sim.reports import canvas
from sim.reports.graph import draw_labels
from sim.runs.reader import RunFolder

DOTTED_SIGNALS = 400  # more dots would hide the roads


def figures(result: RunFolder) -> canvas.Plots:
    episode, states, _ = canvas.first_recorded(result)
    if states:
        steps, nodes = np.unique(states["step"]), np.unique(states["node"])
        city = {name: states[name].reshape(len(steps), len(nodes), -1) for name in ("queue", "green", "neighbour")}
        yield _map(result, episode, nodes, city, canvas.sampling(steps))
        if len(steps) > 1 and not canvas.sampling(steps):  # a green may begin and end between two samples
            yield _signal(result, episode, nodes, steps * result.summary["dt"], city)
    if len(result.steps) > 1:
        yield _vehicles(result)


def _map(result: RunFolder, episode: int, nodes: np.ndarray, city: Table, sampling: str) -> canvas.Plot:
    neighbour = city["neighbour"][0].astype(int)
    here, leg = np.nonzero(np.isin(neighbour, nodes))
    there = np.searchsorted(nodes, neighbour[here, leg])
    positions = canvas.positions_of(result, nodes, there, here)
    halves = np.stack([(positions[there] + positions[here]) / 2, positions[here]], 1)
    figure, panels = canvas.canvas(2, size=(11, 5.4))
    queues = {"mean": city["queue"].mean(0), "longest": city["queue"].max(0)}
    for axes, (title, queue) in zip(panels, queues.items(), strict=True):
        scale = Normalize(0, queue[here, leg].max(initial=1))
        width = np.clip(30 / len(nodes) ** 0.4, 0.5, 5)
        roads = LineCollection(list(halves), array=queue[here, leg], cmap="viridis_r", norm=scale, linewidths=width)
        axes.add_collection(roads)
        if len(nodes) <= DOTTED_SIGNALS:
            canvas.draw_nodes(axes, positions, "black")
        draw_labels(axes, positions, [result.labels[node] for node in nodes])
        figure.colorbar(roads, ax=axes, shrink=0.8, label=f"{title} queue (vehicles)")
        axes.set(title=f"{title} queue", aspect="equal")
        axes.set_axis_off()
    caption = f"The queues of episode {episode}. An approach is the half of its road at the stop line;"
    return canvas.Plot("queues", f"{caption} those from outside the city are not drawn.{sampling}", figure)


def _signal(result: RunFolder, episode: int, nodes: np.ndarray, seconds: np.ndarray, city: Table) -> canvas.Plot:
    worst = int(city["queue"].sum((0, 2)).argmax())
    queue, green, neighbour = (city[name][:, worst] for name in ("queue", "green", "neighbour"))
    used = np.flatnonzero(queue.any(0) | green.any(0) | (np.arange(queue.shape[1]) == queue.sum(0).argmax()))
    figure, (frame,) = canvas.canvas(size=(9, 1 + 1.1 * len(used)))
    frame.remove()
    panels = figure.subplots(len(used), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, leg in zip(panels, used, strict=True):
        shade = {"step": "pre", "color": canvas.GREEN, "alpha": 0.3, "linewidth": 0}
        band = axes.fill_between(seconds, green[:, leg] > 0, transform=axes.get_xaxis_transform(), **shade)
        (line,) = axes.plot(seconds, queue[:, leg], color="black", linewidth=1)
        axes.set_ylabel(f"from\n{result.labels[int(neighbour[0, leg])] if neighbour[0, leg] >= 0 else 'outside'}")
        axes.margins(x=0)
    panels[-1].set(xlabel="time (s)", ylim=(0, None))
    figure.supylabel("queue (vehicles)", fontsize="medium")
    figure.legend([line, band], ["queue", "green"], loc="outside lower center", ncols=2, frameon=False)
    caption = f"Intersection {result.labels[nodes[worst]]}, which has the most delay in episode {episode}."
    return canvas.Plot("signal", caption, figure)


def _vehicles(result: RunFolder) -> canvas.Plot:
    places = {"transit": "moving", "queue": "queued at a signal", "waiting": "waiting to enter"}
    figure, (axes,) = canvas.canvas()
    seconds = result.steps.index * result.summary["dt"]
    colours = [canvas.BLUE, canvas.ORANGE, canvas.PURPLE]
    axes.stackplot(seconds, result.steps[list(places)].T, labels=places.values(), colors=colours)
    axes.set(xlabel="time (s)", ylabel="vehicles")
    axes.margins(x=0)
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), reverse=True)
    caption = "Where the vehicles are, as a mean over the episodes. All but the moving are delayed."
    return canvas.Plot("vehicles", caption, figure)
