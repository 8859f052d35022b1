"""Training episodes that each have stations, a field, noise and gaps of their own."""

import math
from dataclasses import dataclass

import numpy as np

from sim.graph import Graph
from sim.worlds.sensor.fields import Generated
from sim.worlds.sensor.layout import NEIGHBOURS, places, scattered, weighed
from sim.worlds.sensor.spec import Between, FieldSpec, SensorSpec


@dataclass(frozen=True)
class Variant:
    """Holds what one episode drew. `field` [steps, nodes] and `noise` are in the scenario's standard deviations."""

    graph: Graph
    places: np.ndarray
    field: np.ndarray
    noise: float
    missing: float


def draw_variant(spec: SensorSpec, graph: Graph, seed: int, episode: int) -> Variant:
    """Chooses one of the world's `variants` for an episode, and draws from its ranges.

    Stations at random places are placed anew, and the user's own `graph` stays. The stations keep the scenario's
    `deviation` as their calibration, so it is as wrong as it would be in a calmer or a stormier season.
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
        parts.append(Generated(FieldSpec(**keys), graph.positions_km(), spec.steps, int(random.integers(2**31))))

    def variogram(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.average([part.variogram(first, second) for part in parts], 0, [part.scale**2 for part in parts])

    graph = weighed(graph, variogram)
    return Variant(
        graph=graph,
        places=places(graph) * chosen.positions,
        field=sum((part.scale * part.whole(episode) for part in parts), np.zeros(())) / spec.field.deviation,
        noise=drawn(chosen.noise, spec.noise) / spec.field.deviation,
        missing=drawn(chosen.missing, spec.missing),
    )
