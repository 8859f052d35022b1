"""Stacks of link models give the same fates and outputs everywhere."""

import networkx as nx
import numpy as np
import pytest

import sim
from sim.links import LINK_MODELS
from sim.scenario import bundled
from sim.scenario.build import build
from tests.engines.heat import Heat
from tests.support import (
    SHIFTS,
    assert_same_run,
    flock_scenario,
    job_of,
    on_engine,
    on_threads,
    random_layers,
    signal_scenario,
    watched,
)

ANYWHERE = [
    {"kind": "loss", "p": 0.1, "symmetric": True},
    {"kind": "burst", "p": 0.2, "mean_length": 4},
    {"kind": "delay", "rounds": 1, "from": 3, "until": 9},
    {"kind": "delay", "jitter": 2},
    {"kind": "crash", "fraction": 0.2, "from": 4, "until": 8},
    {"kind": "wake", "every": 1, "up_to": 2, "fraction": 0.5},
    {"kind": "partition", "fraction": 0.4, "until": 5},
    {"kind": "add", "count": 3, "from": 2, "until": 10},
    {"kind": "contention", "slots": 9},
    {"kind": "quantize", "bits": 12},
    {"kind": "noise", "std": 0.01},
    {"kind": "dilation", "epsilon": 0.2},
    {"kind": "relative", "epsilon": 0.2},
    {"kind": "absolute", "epsilon": 0.05},
]
WITH_POSITIONS = [
    {"kind": "loss", "p": 0, "p_far": 0.5, "distance": 1},
    {"kind": "jam", "centre": [0.5, 0.5], "radius": 0.4, "velocity": [1, 0], "p": 0.8},
    {"kind": "radio", "power": -45, "coherence": 0.2, "until": 11},
]
CLOCK = {"kind": "clock", "rate": {"between": [0.4, 1]}, "from": 2}
EVERYTHING = [*ANYWHERE, *WITH_POSITIONS, CLOCK, {"kind": "cut", "links": [[0, 1], [2, 3]]}]
ON_FIXED = [{"kind": "rewire", "fraction": 0.4, "from": 0, "until": 6}]


def drawn(random, models):
    return [models[k] for k in random.permutation(len(models))[: random.integers(2, 7)]]


def assert_engines_agree(job, blocks):
    central = on_engine(job, "central")
    assert_same_run(on_engine(job, "local"), central)
    assert_same_run(on_threads(job, blocks), central)


@pytest.mark.parametrize("seed", range(16))
def test_on_a_flock(seed):
    random = np.random.default_rng(seed)
    written = {"kind": "gnn", "layers": random_layers(random, (6, 4, 2), size=0.2), "shift": SHIFTS[seed % 4]}
    controller = [written, {"kind": "gnn"}, {"kind": "consensus"}][seed % 3] | {"hold": seed // 4 % 2 * 3}
    scenario = flock_scenario(controller, drawn(random, EVERYTHING), steps=14, seed=seed, episodes=2)
    assert_engines_agree(job_of(scenario), [2, 12][seed % 2])


@pytest.mark.parametrize("blocks", [2, 12])
def test_a_shared_radio_with_clocks_and_news(blocks):
    links = [{"kind": "contention", "bitrate": 5e5}, WITH_POSITIONS[-1], CLOCK, {"kind": "delay", "jitter": 1}]
    controller = {"kind": "gnn", "news": {"change": 0.2}}
    assert_engines_agree(job_of(flock_scenario(controller, links, steps=14, episodes=2)), blocks)


@pytest.mark.parametrize("seed", range(16))
def test_on_a_signal(seed):
    random = np.random.default_rng(seed)
    graph = nx.random_geometric_graph(12, 0.5, seed=seed)
    links = drawn(random, [{k: v for k, v in m.items() if k != "from"} for m in ANYWHERE + WITH_POSITIONS + ON_FIXED])
    scenario = signal_scenario(graph, random_layers(random), links, shift=SHIFTS[seed % 4], wait=seed % 3)
    assert_engines_agree(job_of(scenario, episodes=2), [3, 12][seed % 2])


@pytest.mark.parametrize("seed", range(8))
def test_on_a_fixed_graph_over_time(seed):
    random = np.random.default_rng(seed)
    links, layers = drawn(random, ANYWHERE) + ON_FIXED, random_layers(random, (1, 3, 1))
    scenario = signal_scenario(np.eye(6), layers, links, shift=SHIFTS[seed % 4], hold=seed % 3) | {"episodes": 2}
    assert_engines_agree(watched(build(sim.load(scenario), Heat())), 3)


@pytest.mark.parametrize("kind", LINK_MODELS.kinds)
def test_each_model_has_an_example_in_which_it_does_something(kind):
    scenario = sim.load(bundled.examples()[kind], {"episodes": 1, "dtype": "float64"})
    assert kind in [model.kind for model in scenario.links]
    if scenario.world.kind == "flocking":
        scenario = sim.load(scenario, {"world.steps": 30})
    comparison = sim.compare(scenario).summary["comparison"]
    assert comparison["max_abs_error"] < 1e-9 < 1e-3 < comparison["deviation"]


def test_an_episode_is_the_same_however_many_are_run():
    few, many = (sim.run(flock_scenario("gnn", EVERYTHING, episodes=count)).episodes for count in (2, 5))
    np.testing.assert_allclose(many[:2], few, rtol=0, atol=1e-9)
    assert many["cost"].nunique() == 5


def test_fates_are_the_same_for_every_controller():
    links = [{"kind": "burst", "p": 0.4, "mean_length": 3}, {"kind": "delay", "jitter": 2}]
    jobs = [job_of(flock_scenario(controller, links), **{"world.radius": 100}) for controller in ("local", "gnn")]
    one, other = (on_engine(job, "local")[1] for job in jobs)
    assert all(np.array_equal(one[name], other[name]) for name in one)
