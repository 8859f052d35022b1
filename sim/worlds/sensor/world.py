"""Where the stations stand, what they read, and how their estimates are scored."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy import sparse
from scipy.spatial import KDTree
from torch import Tensor

from agents.sensor.sensing import Nearby, Sides, Slopes
from gnn.inbox import Fields
from sim.draws import WORLD, Rows
from sim.errors import InputError
from sim.graph import Graph
from sim.readers.graphs import read_graph
from sim.worlds.partials import Moments
from sim.worlds.sensor.fields import FieldSource, Generated, Recorded
from sim.worlds.sensor.spec import SensorSpec
from sim.worlds.world import Trajectory, World

OUTPUT_ROWS = 1_000_000  # beyond this, nobody wants a generated field as text
DIGITS = 6
SPACING_KM, NEIGHBOURS = 20.0, 6
HALF_WEIGHT = 0.2  # the variogram at which a link weighs a half


class Sensor(World):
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
    coupled = False
    keeps_actions = True
    shown = ("action", 0, "estimate (standard deviations from the station's mean)")
    source: FieldSource  # of the field that the stations read

    def __init__(self, spec: SensorSpec, seed: int) -> None:
        graph = scattered(spec.nodes or 0, seed) if spec.graph is None else read_graph(spec.graph, seed)
        if spec.field is None:
            self.source = Recorded(spec, graph.labels)
        elif graph.positions is None:
            raise InputError("graph: a generated field needs the stations' positions; give coordinates, or a series")
        else:
            self.source = Generated(spec.field, graph.positions_km(), spec.steps or 0, seed)
        self.graph, self.nodes = weighed(graph, self.source), graph.nodes
        self.places, self.dt = places(self.graph), self.source.dt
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


def build(spec: SensorSpec, seed: int, episodes: int, inputs: int | None) -> Sensor:
    return Sensor(spec, seed)


def scattered(nodes: int, seed: int) -> Graph:
    """Stations at random in a square that grows with their number, each linked both ways to its nearest."""
    positions = Rows.grid(seed, range(1), np.arange(nodes)).uniform(WORLD - 4, 2) * SPACING_KM * nodes**0.5
    nearest = KDTree(positions).query(positions, k=range(1, min(nodes, NEIGHBOURS + 1) + 1))[1]
    ends = np.repeat(np.arange(nodes), nearest.shape[1]), nearest.ravel()
    chosen = sparse.csr_array((np.ones(nearest.size), ends), shape=(nodes, nodes))
    return Graph([str(node) for node in range(nodes)], chosen + chosen.T, positions)


def weighed(graph: Graph, source: FieldSource) -> Graph:
    """The same links, without self-loops, each of weight 1/(1 + γ/HALF_WEIGHT), where γ is its ends' variogram."""
    receiver, sender = graph.matrix.nonzero()
    receiver, sender = receiver[receiver != sender], sender[receiver != sender]
    weights = 1 / (1 + source.variogram(receiver, sender) / HALF_WEIGHT)
    return replace(graph, matrix=sparse.csr_array((weights, (receiver, sender)), shape=graph.matrix.shape))


def places(graph: Graph) -> np.ndarray:
    """[nodes, 2], the positions from their centre, in lengths of the median link. Zeros if there are none."""
    if graph.positions is None:
        return np.zeros((graph.nodes, 2))
    lengths = np.linalg.norm(np.subtract(*graph.positions[np.array(graph.matrix.nonzero())]), axis=1)
    return (graph.positions - graph.positions.mean(0)) / (np.median(lengths[lengths > 0]) if lengths.any() else 1)
