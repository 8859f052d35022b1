"""Training episodes that each have stations, a field, noise and gaps of their own."""

import math
from dataclasses import dataclass

import numpy as np

from sim.graph import Graph
from sim.section import Between
from sim.worlds.sensor.fields import Generated
from sim.worlds.sensor.layout import NEIGHBOURS, places, scattered, weighed
from sim.worlds.sensor.spec import FieldSpec, SensorSpec

SPELL = 12.0  # the steps that a calm or a stormy spell lasts


@dataclass(frozen=True)
class Variant:
    """Holds what one episode drew. `field` [steps, nodes] and `noise` are in the scenario's standard deviations."""

    graph: Graph
    places: np.ndarray
    deviation: np.ndarray
    field: np.ndarray
    noise: float
    missing: float


@dataclass(frozen=True)
class Part:
    """Holds one of an episode's independent fields, and its standard deviation at each station, `sizes` [nodes]."""

    field: Generated
    sizes: np.ndarray

    def variogram(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Gives the mean squared difference that this field makes between each pair of stations, [pairs]."""
        here, there = self.sizes[first], self.sizes[second]
        return (here - there) ** 2 + here * there * self.field.variogram(first, second)


def draw_variant(spec: SensorSpec, graph: Graph, seed: int, episode: int) -> Variant:
    """Chooses one of the world's `variants` for an episode, and draws from its ranges.

    Stations at random places are placed anew, and the user's own `graph` stays. The stations keep the scenario's
    `deviation` as their calibration, so it is as wrong as it would be in a calmer or a stormier season. They do know
    how their own deviations compare.
    """
    assert spec.field is not None and spec.steps is not None
    random = np.random.default_rng([seed, episode])
    shares = np.array([variant.share for variant in spec.variants])
    chosen = spec.variants[random.choice(len(shares), p=shares / shares.sum())]

    def drawn(value: Between | float | None, default: float, log: bool = False) -> float:
        if not isinstance(value, Between):
            return default if value is None else value
        return math.exp(random.uniform(*np.log(value.between))) if log else random.uniform(*value.between)

    if spec.graph is None:
        graph = scattered(graph.nodes, seed, episode, round(drawn(chosen.neighbours, NEIGHBOURS)))
    parts = []
    for ranges in chosen.fields:
        keys = {key: drawn(getattr(ranges, key), default, log=True) for key, default in spec.field}
        field = Generated(FieldSpec(**keys), graph.positions_km(), spec.steps, int(random.integers(2**31)))
        factors = random.lognormal(0, ranges.spread, graph.nodes)
        parts.append(Part(field, field.scale * factors / np.sqrt(np.mean(factors**2))))
    variances = np.sum([part.sizes**2 for part in parts], 0)

    def variogram(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.sum([part.variogram(first, second) for part in parts], 0) / variances.mean()

    graph = weighed(graph, variogram)
    total = np.sum([part.sizes * part.field.whole(episode) for part in parts], 0)
    spells = _spells(drawn(chosen.volatility, 0), spec.steps, seed, episode)
    return Variant(
        graph=graph,
        places=places(graph) if chosen.positions else np.zeros((graph.nodes, 2)),
        deviation=np.sqrt(variances / variances.mean()),
        field=spells * total / spec.field.deviation,
        noise=drawn(chosen.noise, spec.noise) / spec.field.deviation,
        missing=drawn(chosen.missing, spec.missing),
    )


def _spells(volatility: float, steps: int, seed: int, episode: int) -> np.ndarray:
    """Gives a slowly changing log-normal factor, [steps, 1], whose mean square is 1."""
    slow = Generated(FieldSpec(duration=SPELL), np.zeros((1, 2)), steps, seed).whole(episode)
    return np.exp(volatility * slow - volatility**2)
