"""A signal on a fixed graph: one step, whose actions are the result."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from agents.sensing import OwnSignal
from gnn.inbox import Fields
from sim.draws import WORLD, Rows
from sim.errors import InputError
from sim.readers.graphs import read_graph
from sim.readers.notes import counted
from sim.readers.signals import read_signal
from sim.worlds.descriptions import Metric, Quantity
from sim.worlds.partials import Moments
from sim.worlds.signal.spec import SignalSpec
from sim.worlds.world import Trajectory, World

SIGNAL_UNITS = "signal units"


class Signal(World):
    """The clean signal is the file's, or standard normal and drawn for each episode. A node reads it with noise.

    With a target, the cost is the root mean square, over the nodes, of the distance from the output to it.
    The signal's `values` and the outputs `wanted` are each [nodes, features], where a file gives them.
    """

    kind = "signal"
    steps = 1
    sensors = ("signal",)
    coupled = False
    schedule = "rounds"
    reports_outputs = True
    metrics = {
        "cost": Metric("error", "the root mean square distance from the outputs to the target", SIGNAL_UNITS),
        "input_rms": Metric("size of the input", "the root mean square of the signal", SIGNAL_UNITS, better="neither"),
        "output_rms": Metric(
            "size of the output", "the root mean square of the outputs", SIGNAL_UNITS, better="neither"
        ),
    }
    quantities = {
        "signal": Quantity("the node's features, in the order of the signal's columns", "those of the signal"),
        "action": Quantity("the network's outputs"),
    }
    shown = ("action", 0, "first output")

    def __init__(self, spec: SignalSpec, seed: int, features: int | None) -> None:
        self.graph = read_graph(spec.graph, seed)
        self.features = features or 1
        self.values = None
        self.wanted = None
        if spec.signal is not None:
            self.graph, self.values, names = read_signal(spec.signal, self.graph, spec.no_data)
            self.features = len(names)
            if features not in (None, self.features):
                wanted = "world.features is" if spec.features else "the controller's first layer takes"
                found = f"has {counted(len(names), 'feature')} ({', '.join(names)})"
                raise InputError(f"{spec.signal}: {found}, and {wanted} {features}")
        self.nodes = self.graph.nodes
        if isinstance(spec.target, Path):
            extended, self.wanted, _ = read_signal(spec.target, self.graph, spec.no_data)
            if extended.nodes > self.nodes:
                raise InputError(
                    f"{spec.target}: node '{extended.labels[self.nodes]}' is not in the graph or the signal"
                )
        self.noise = spec.noise
        self.target = spec.target
        self.sensings = {"signal": OwnSignal(self.features)}
        self.actions = None
        if spec.target is not None:
            self.actions = self.features if self.wanted is None else self.wanted.shape[1]

    def start(self, rows: Rows) -> Fields:
        clean = self._clean(rows)
        state = {"signal": clean}
        if self.noise:
            state["signal"] = clean + self.noise * rows.normal(WORLD - 1, self.features)
        if self.target == "mean":
            episodes = range(rows.episode[0], rows.episode[-1] + 1)
            whole = self._clean(Rows.grid(rows.seed, episodes, np.arange(self.nodes)))
            state["target"] = whole.reshape(len(episodes), self.nodes, -1).mean(1)[rows.episode - episodes.start]
        elif self.target is not None:
            state["target"] = clean if self.wanted is None else self.wanted[rows.node]
        return {name: torch.from_numpy(values) for name, values in state.items()}

    def measure(self, trajectory: Trajectory) -> dict[str, Any]:
        states, outputs = trajectory.states, trajectory.actions
        errors = {"cost": Moments.of(outputs - states["target"])} if self.target else {}
        return errors | {"input_rms": Moments.of(states["signal"]), "output_rms": Moments.of(outputs)}

    def series(self, partials: dict[str, Any]) -> Fields:
        return {name: moments.mean_square.sqrt() for name, moments in partials.items()}

    def _clean(self, rows: Rows) -> np.ndarray:
        return rows.normal(WORLD, self.features) if self.values is None else self.values[rows.node]


def build(spec: SignalSpec, seed: int, episodes: int, inputs: int | None) -> Signal:
    return Signal(spec, seed, spec.features or inputs)
