"""What the stations read, and how their estimates are scored."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.sensor.sensing import Nearby, Sides, Slopes
from gnn.inbox import Fields
from sim.draws import WORLD, Rows
from sim.errors import InputError
from sim.worlds.partials import Moments
from sim.worlds.sensor.recorded import Recorded
from sim.worlds.sensor.spec import SensorSpec
from sim.worlds.sensor.stations import Stations
from sim.worlds.world import Trajectory, World

OUTPUT_ROWS = 1_000_000  # beyond this, nobody wants a generated field as text
DIGITS = 6


class Sensor(Stations, World):
    """An action is the station's estimate of its own anomaly, and changes nothing. The state has, for each station:

    target    the true anomaly
    reading   that, with noise
    known     1 unless the series has a gap here
    seen      1 if it is known and not held out
    scored    1 if it is known and in the period that is scored
    climate   the level and the scale, which turn an anomaly into the field's own unit
    place     where it stands
    """

    kind = "sensor"
    sensors = ("value", "seen", "place")
    actions = 1
    keeps_actions = True
    shown = ("action", 0, "estimate (standard deviations from the station's mean)")

    def __init__(self, spec: SensorSpec, seed: int) -> None:
        super().__init__(spec, seed)
        self.steps, self.missing = self.source.steps, spec.missing
        self.noise = spec.noise / self.source.scale
        if self.noise > 1e6:
            raise InputError(f"noise: {spec.noise:g} is over a million times the field's own {self.source.scale:g}")
        self.reports_outputs = spec.series is not None or self.nodes * self.steps <= OUTPUT_ROWS
        self.units = dict.fromkeys(("cost", "held_out"), spec.unit) if spec.unit else {}
        self.sensings = {"nearby": Nearby(), "slopes": Slopes(), "sides": Sides()}

    def start(self, rows: Rows) -> Fields:
        climate = np.column_stack([self.source.level[rows.node], np.full(len(rows), self.source.scale)])
        fixed = {"climate": torch.from_numpy(climate), "place": torch.from_numpy(self.places[rows.node])}
        return self._state(rows, 0, torch.float64) | fixed

    def readings(self, state: Fields, rows: Rows, step: int) -> Fields:
        return {"value": state["reading"] * state["seen"], "seen": state["seen"], "place": state["place"]}

    def advance(self, state: Fields, action: Tensor, rows: Rows, step: int) -> Fields:
        return state | self._state(rows, step + 1, action.dtype)

    def measure(self, trajectory: Trajectory) -> dict[str, Any]:
        states, estimates = trajectory.states, trajectory.actions
        known, held_out = states["known"], states["known"] - states["seen"]
        squares = [known * (estimates - states["target"]) ** 2, held_out * (estimates - states["reading"]) ** 2]
        masks = [known, held_out, states["scored"], states["scored"] * held_out]
        return {"errors": Moments.of(torch.cat([*squares, *masks], 3))}

    def series(self, partials: dict[str, Any]) -> Fields:
        squares, counts, scored = (partials["errors"].mean * self.nodes).split(2, 2)
        errors = self.source.scale * _root(squares, counts)
        series = {"cost": errors[..., 0], "scored": scored[..., 0].round()}
        if self.missing:
            series |= {"held_out": errors[..., 1], "scored_held_out": scored[..., 1].round()}
        return series

    def score(self, series: Fields) -> Fields:
        counts = {"cost": series["scored"].detach()} | ({"held_out": series["scored_held_out"]} if self.missing else {})
        return {name: _root((series[name] ** 2 * count).sum(0), count.sum(0)) for name, count in counts.items()}

    def outputs(self, states: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        source, step, node = self.source, states["step"], states["node"]
        known, seen, scored = (states[name][:, 0] > 0 for name in ("known", "seen", "scored"))

        def in_units(name: str) -> np.ndarray:
            values = source.level[node] + source.scale * states[name][:, 0].astype(np.float64)
            return values.round(DIGITS - 1 - math.floor(math.log10(source.scale)))

        return {
            "time": source.series.times(step) if isinstance(source, Recorded) else step,
            "node": node,
            "estimate": in_units("action"),
            "reading": np.where(known, in_units("reading"), np.nan),
            "truth": np.where(known, in_units("target"), np.nan),
            "held_out": (known & ~seen).astype(int),
            "scored": scored.astype(int),
        }

    def _state(self, rows: Rows, step: int, dtype: torch.dtype) -> Fields:
        target, known, scored = self.source.at(rows, step)
        reading = target + self.noise * rows.normal(WORLD - 2, round=step)[:, 0]
        seen = known & (rows.uniform(WORLD - 3, round=step)[:, 0] >= self.missing)
        state = {"target": target, "reading": reading, "known": known, "seen": seen, "scored": scored}
        return {name: torch.from_numpy(values[:, None]).to(dtype) for name, values in state.items()}


def _root(squares: Tensor, counts: Tensor) -> Tensor:
    """√(squares/counts), and 0 where nothing was counted, with a finite gradient there."""
    some = squares > 0
    return torch.where(some, squares / counts.detach().clamp(min=1), 1).sqrt() * some
