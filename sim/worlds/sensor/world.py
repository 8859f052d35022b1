"""What the stations read, and how their estimates are scored."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from agents.sensor.gains import Gains
from agents.sensor.guarded import GuardedGains
from agents.sensor.sensing import Nearby, Sides, Slopes
from gnn.inbox import Fields
from sim.draws import TRAINING, WORLD, Rows
from sim.errors import InputError
from sim.readers.graphs import read_graph
from sim.worlds.descriptions import Metric, Quantity
from sim.worlds.partials import Moments
from sim.worlds.sensor.fields import FieldSource, Generated, Recorded
from sim.worlds.sensor.layout import places, scattered, weighed
from sim.worlds.sensor.spec import SensorSpec
from sim.worlds.sensor.variants import Variant, draw_variant
from sim.worlds.world import Trajectory, World

OUTPUT_ROWS = 1_000_000  # beyond this, nobody wants a generated field as text
DIGITS = 6
KEPT_VARIANTS = 64
DEVIATIONS = "standard deviations of the field"


class Stations(NamedTuple):
    """Holds what is fixed for each row. It has a `field` [steps, rows] only if its episode drew a variant."""

    place: np.ndarray
    deviation: np.ndarray
    noise: np.ndarray
    missing: np.ndarray
    field: np.ndarray | None


class Sensor(World):
    """Stations read a field. An action is a station's estimate of its own anomaly, and changes nothing.

    The state has, for each station:

    target    the true anomaly
    reading   that, with noise
    known     1 unless the series has a gap here
    seen      1 if it is known and not held out
    scored    1 if it is known and in the period that is scored
    climate   the level and the scale, which turn an anomaly into the field's own unit
    place     where it stands
    deviation how far its anomaly swings, against a typical station's
    noise     the deviation of its noise
    """

    kind = "sensor"
    sensors = ("value", "seen", "place")
    actions = 1
    coupled = False
    keeps_actions = True
    quantities = {
        "value": Quantity("its reading, or 0 if it has none", DEVIATIONS, "from the station's usual level"),
        "seen": Quantity("1 if it has a reading, and otherwise 0"),
        "place": Quantity("where it stands, x and y", "lengths of the median link", "from the stations' centre"),
        "noise": Quantity("the standard deviation of its noise", DEVIATIONS),
        "deviation": Quantity("how far its own field swings, against a typical station's"),
        "action": Quantity("its estimate of the field", DEVIATIONS, "from the station's usual level"),
    }
    shown = ("action", 0, "estimate (standard deviations from the station's mean)")
    nouns = ("station", "stations")
    source: FieldSource  # of the field that the stations read

    def __init__(self, spec: SensorSpec, seed: int) -> None:
        graph = scattered(spec.nodes or 0, seed) if spec.graph is None else read_graph(spec.graph, seed)
        if spec.field is None:
            self.source = Recorded(spec, graph.labels)
        elif graph.positions is None:
            raise InputError("graph: a generated field needs the stations' positions; give coordinates, or a series")
        else:
            self.source = Generated(spec.field, graph.positions_km(), spec.steps or 0, seed)
        self.spec = spec
        self.seed = seed
        self.graph = weighed(graph, self.source.variogram)
        self.nodes = graph.nodes
        self.places = places(self.graph)
        self.dt = self.source.dt
        self.steps = self.source.steps
        self.missing = spec.missing
        self.varies = bool(spec.variants) and spec.series is None
        self.noise = spec.noise / self.source.scale
        if self.noise > 1e6:
            raise InputError(f"noise: {spec.noise:g} is over a million times the field's own {self.source.scale:g}")
        self.reports_outputs = spec.series is not None or self.nodes * self.steps <= OUTPUT_ROWS
        self.metrics = {
            "cost": Metric("error", "the root mean square of the estimates against the truth", spec.unit or ""),
            "held_out": Metric(
                "held-out error", "the root mean square error at the held-out readings", spec.unit or ""
            ),
        }
        self.sensings = {
            "nearby": Nearby(),
            "slopes": Slopes(),
            "sides": Sides(),
            "gains": Gains(),
            "guarded_gains": GuardedGains(),
        }
        self._drawn: dict[int, Variant] = {}

    def adjacency(self, episode: int) -> sparse.csr_array:
        return self._variant(episode).graph.matrix if self._varies(episode) else super().adjacency(episode)

    def start(self, rows: Rows) -> Fields:
        climate = np.column_stack([self.source.level[rows.node], np.full(len(rows), self.source.scale)])
        stations = self._stations(rows)
        fixed = {
            "climate": climate,
            "place": stations.place,
            "noise": stations.noise[:, None],
            "deviation": stations.deviation[:, None],
        }
        return self._state(rows, 0, torch.float64) | {name: torch.tensor(values) for name, values in fixed.items()}

    def readings(self, state: Fields, rows: Rows, step: int) -> Fields:
        as_they_are = {name: state[name] for name in ("seen", "place", "noise", "deviation")}
        return {"value": state["reading"] * state["seen"]} | as_they_are

    def advance(self, state: Fields, action: Tensor, rows: Rows, step: int) -> Fields:
        return state | self._state(rows, step + 1, action.dtype)

    def measure(self, trajectory: Trajectory) -> dict[str, Any]:
        states = trajectory.states
        estimates = trajectory.actions
        known = states["known"]
        held_out = known - states["seen"]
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
        counts = {"cost": series["scored"].detach()}
        if self.missing:
            counts["held_out"] = series["scored_held_out"]
        return {name: _root((series[name] ** 2 * count).sum(0), count.sum(0)) for name, count in counts.items()}

    def outputs(self, states: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        source = self.source
        step, node = states["step"], states["node"]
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
        """Gives the fields of the state that change with the step."""
        stations = self._stations(rows)
        if stations.field is None:
            target, known, scored = self.source.at(rows, step)
        else:
            target = stations.field[min(step, len(stations.field) - 1)]  # the state after the last step is not read
            known = np.ones(len(rows), bool)
            scored = known
        reading = target + stations.noise * rows.normal(WORLD - 2, round=step)[:, 0]
        seen = known & (rows.uniform(WORLD - 3, round=step)[:, 0] >= stations.missing)
        state = {"target": target, "reading": reading, "known": known, "seen": seen, "scored": scored}
        return {name: torch.from_numpy(values[:, None]).to(rows.device, dtype) for name, values in state.items()}

    def _varies(self, episode: int) -> bool:
        """Says whether the episode draws one of the `variants`, as those of a training on a generated field do."""
        return self.varies and episode >= TRAINING

    def _variant(self, episode: int) -> Variant:
        """Gives what an episode drew. The latest are kept, since the links and the start each ask for them."""
        assert self.graph is not None
        if episode not in self._drawn:
            if len(self._drawn) >= KEPT_VARIANTS:
                self._drawn.clear()
            self._drawn[episode] = draw_variant(self.spec, self.graph, self.seed, episode)
        return self._drawn[episode]

    def _stations(self, rows: Rows) -> Stations:
        """Gives what is fixed for each row throughout its episode, and keeps that with the rows."""
        if Stations not in rows.memo:
            rows.memo[Stations] = self._varied(rows) if self._varies(rows.episode[0]) else self._unvaried(rows)
        return rows.memo[Stations]

    def _unvaried(self, rows: Rows) -> Stations:
        return Stations(
            place=self.places[rows.node],
            deviation=self.source.deviation[rows.node],
            noise=np.full(len(rows), self.noise),
            missing=np.full(len(rows), self.missing),
            field=None,
        )

    def _varied(self, rows: Rows) -> Stations:
        episodes, which = np.unique(rows.episode, return_inverse=True)
        variants = [self._variant(int(episode)) for episode in episodes]
        return Stations(
            place=np.stack([variant.places for variant in variants])[which, rows.node],
            deviation=np.stack([variant.deviation for variant in variants])[which, rows.node],
            noise=np.array([variant.noise for variant in variants])[which],
            missing=np.array([variant.missing for variant in variants])[which],
            field=np.stack([variant.field for variant in variants], 1)[:, which, rows.node],
        )


def _root(squares: Tensor, counts: Tensor) -> Tensor:
    """Gives √(squares/counts), and 0 where nothing was counted, with a finite gradient there."""
    some = squares > 0
    return torch.where(some, squares / counts.detach().clamp(min=1), 1).sqrt() * some


def build(spec: SensorSpec, seed: int, episodes: int, inputs: int | None) -> Sensor:
    """Builds the world, which does not depend on the episodes or on the controller's inputs."""
    return Sensor(spec, seed)
