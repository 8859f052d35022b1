"""A signal on a fixed graph: one step, whose actions are the result."""

from typing import Any

import numpy as np
import torch

from agents.sensing import OwnSignal
from gnn.inbox import Fields
from sim.draws import WORLD, Rows
from sim.worlds.partials import Moments
from sim.worlds.signal.inputs import Inputs
from sim.worlds.signal.spec import SignalSpec
from sim.worlds.world import Trajectory, World


class Signal(Inputs, World):
    """The clean signal is the file's, or standard normal and drawn for each episode. A node reads it with noise.

    With a target, the cost is the root mean square, over the nodes, of the distance from the output to it.
    """

    kind = "signal"
    steps = 1
    sensors = ("signal",)
    schedule = "rounds"
    reports_outputs = True
    shown = ("action", 0, "first output")

    def __init__(self, spec: SignalSpec, seed: int, features: int | None) -> None:
        super().__init__(spec, seed, features)
        self.noise, self.target, self.sensings = spec.noise, spec.target, {"signal": OwnSignal(self.features)}
        self.actions = None if spec.target is None else self.features if self.wanted is None else self.wanted.shape[1]

    def start(self, rows: Rows) -> Fields:
        clean = self._clean(rows)
        state = {"signal": clean + self.noise * rows.normal(WORLD - 1, self.features) if self.noise else clean}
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
