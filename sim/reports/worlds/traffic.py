"""Where a city's vehicles queue, and how its busiest signal serves them."""

from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize

from sim.reports import canvas
from sim.reports.episode import Readout, RecordedEpisode
from sim.reports.graph import draw_labels
from sim.reports.overlays import Overlay
from sim.reports.panels import fault_panels
from sim.reports.series import finish
from sim.reports.time_units import time_axis
from sim.reports.timeline import mark_incidents
from sim.runs.reader import RunFolder

DOTTED_SIGNALS = 400  # more dots would hide the roads
# An approach's bar, in shares of its road's length, or for KERB of the median road's.
STOP_LINE = 0.1
EMPTY_BAR = 0.06
LONGEST_BAR = 0.6
KERB = 0.065


class TrafficEpisode(RecordedEpisode):
    """Draws a bar beside each approach, which has the colour of its signal and grows with its queue."""

    @cached_property
    def neighbours(self) -> np.ndarray:
        """The intersection at the other end of each leg, [nodes, legs], or −1 if that is not in the record."""
        neighbour = self.states["neighbour"][0].astype(int)
        return np.where(np.isin(neighbour, self.nodes), np.searchsorted(self.nodes, neighbour), -1)

    @cached_property
    def approaches(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The approaches from other intersections: the node at each one's stop line, its leg, and the other end."""
        here, leg = np.nonzero(self.neighbours >= 0)
        return here, leg, self.neighbours[here, leg]

    @cached_property
    def is_used(self) -> np.ndarray:
        """Whether each leg, [nodes, legs], ever has a queue or a green. A leg that a node lacks has neither."""
        return (self.states["queue"] + self.states["green"]).max(0) > 0

    @cached_property
    def signals(self) -> np.ndarray:
        """1 where a leg had green in the step that has just ended, and 0 where red, [steps, nodes, legs]. Else NaN."""
        is_known = self.is_used & (self.steps > 0)[:, None, None]
        return np.where(is_known, self.states["green"] > 0, np.nan)

    @cached_property
    def readouts(self) -> list[Readout]:
        readouts = [Readout("queued or waiting", self.states["standing"][..., 0], "vehicles")]
        queue = np.where(self.is_used, self.states["queue"].round(1), np.nan)
        for leg, other in enumerate(self.neighbours.T):
            readouts.append(Readout("signal from", self.signals[..., leg], words=("red", "green"), about=other))
            readouts.append(Readout("queue from", queue[..., leg], "vehicles", about=other))
        return readouts

    @cached_property
    def longest_queue(self) -> float:
        here, leg, _ = self.approaches
        return float(self.states["queue"][:, here, leg].max(initial=1))

    def domain_overlays(self, index: int) -> list[Overlay]:
        here, leg, there = self.approaches
        if not len(here):
            return []
        positions = self.positions[index]
        road = positions[there] - positions[here]
        lengths = np.linalg.norm(road, axis=1, keepdims=True)
        right = np.stack([-road[:, 1], road[:, 0]], 1) / np.where(lengths > 0, lengths, 1)
        front = positions[here] + STOP_LINE * road + KERB * np.median(lengths) * right
        share = EMPTY_BAR + LONGEST_BAR * self.states["queue"][index, here, leg] / self.longest_queue
        bars = np.stack([front, front + share[:, None] * road], 1)
        signal = self.signals[index, here, leg]
        return [
            Overlay("bars", "queue on green", canvas.GREEN, bars[signal == 1]),
            Overlay("bars", "queue on red", canvas.RED, bars[signal == 0]),
        ]


def figures(result: RunFolder) -> canvas.Plots:
    if episode := TrafficEpisode.read(result):
        yield _map(episode)
        yield from fault_panels(episode)
        if len(episode.steps) > 1 and not canvas.sampling(episode.steps):  # a green may fall between two samples
            yield _signal(episode)
    if len(result.steps) > 1:
        yield _vehicles(result)


def _map(episode: TrafficEpisode) -> canvas.Plot:
    here, leg, there = episode.approaches
    positions = episode.positions[0]
    halves = np.stack([(positions[there] + positions[here]) / 2, positions[here]], 1)
    figure, panels = canvas.canvas(2, size=(9, 5.4))
    queues = {"mean": episode.states["queue"].mean(0), "longest": episode.states["queue"].max(0)}
    for axes, (title, queue) in zip(panels, queues.items(), strict=True):
        scale = Normalize(0, queue[here, leg].max(initial=1))
        width = np.clip(30 / len(positions) ** 0.4, 0.5, 5)
        roads = LineCollection(list(halves), array=queue[here, leg], cmap="viridis_r", norm=scale, linewidths=width)
        axes.add_collection(roads)
        if len(positions) <= DOTTED_SIGNALS:
            canvas.draw_nodes(axes, positions, "black")
        draw_labels(axes, positions, episode.labels)
        figure.colorbar(roads, ax=axes, location="bottom", shrink=0.8, label=f"{title} queue (vehicles)")
        axes.set(title=f"{title} queue", aspect="equal")
        axes.set_axis_off()
    caption = f"The queues of episode {episode.number}. An approach is the half of its road at the stop line;"
    caption += " those from outside the city are not drawn."
    return canvas.Plot("queues", caption + canvas.sampling(episode.steps), figure)


def _signal(episode: TrafficEpisode) -> canvas.Plot:
    result = episode.result
    worst = int(episode.states["queue"].sum((0, 2)).argmax())
    queue, green, neighbour = (episode.states[name][:, worst] for name in ("queue", "green", "neighbour"))
    used = np.flatnonzero(episode.is_used[worst]).tolist() or [0]
    step_length, across = time_axis(result)
    time = episode.steps * step_length
    figure, panels = canvas.canvas(size=(7.5, 1 + 1.1 * len(used)), rows=len(used), sharex=True, sharey=True)
    for axes, leg in zip(panels, used, strict=True):
        shade: dict[str, Any] = {"step": "pre", "color": canvas.GREEN, "alpha": 0.3, "linewidth": 0}
        band = axes.fill_between(time, green[:, leg] > 0, transform=axes.get_xaxis_transform(), **shade)
        (line,) = axes.plot(time, queue[:, leg], color="black", linewidth=1)
        axes.set_ylabel(f"from\n{result.labels[int(neighbour[0, leg])] if neighbour[0, leg] >= 0 else 'outside'}")
        axes.margins(x=0)
        marks = mark_incidents(axes, result, episode.number)
    panels[-1].set(xlabel=across, ylim=(0, None))
    figure.supylabel("queue (vehicles)", fontsize="medium")
    canvas.legend_below(figure, {"queue": line, "green": band} | marks)
    caption = f"Intersection {episode.labels[worst]}, which has the most delay in episode {episode.number}."
    return canvas.Plot("signal", caption, figure)


def _vehicles(result: RunFolder) -> canvas.Plot:
    places = {"transit": "moving", "queue": "queued at a signal", "waiting": "waiting to enter"}
    figure, (axes,) = canvas.canvas()
    step_length, across = time_axis(result)
    colours = [canvas.BLUE, canvas.ORANGE, canvas.PURPLE]
    axes.stackplot(
        result.steps.index * step_length, result.steps[list(places)].T, labels=places.values(), colors=colours
    )
    mark_incidents(axes, result)
    finish(axes, "vehicles", across)
    caption = "Where the vehicles are, as a mean over the episodes. All but the moving are delayed."
    return canvas.Plot("vehicles", caption, figure)
