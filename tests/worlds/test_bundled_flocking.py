"""What the bundled controller promises."""

import numpy as np
import pytest

import sim
from gnn import Weights
from sim.scenario import bundled
from tests.support import flock_scenario, needs_shared
from tests.worlds.test_flocking import on_reference_starts

HALF = [{"kind": "loss", "p": 0.5}]
BAD = [{"kind": "burst", "p": 0.5, "mean_length": 10}, {"kind": "delay", "rounds": 2}]


@needs_shared
@pytest.mark.parametrize(("links", "cost", "close_calls"), [([], 49.5, 0.055), (HALF, 50.5, 0.11), (BAD, 66, 0.19)])
def test_on_the_reference_starts(links, cost, close_calls):
    metrics = on_reference_starts("gnn", links=links).metrics
    assert metrics["cost"] <= cost
    assert metrics["close_call"] <= close_calls


def test_it_beats_the_expert_on_half_its_messages_with_nothing_global():
    ours, expert = (
        sim.run(flock_scenario(name, HALF, 50, 200, episodes=20, dtype="float32")) for name in ("gnn", "expert")
    )
    assert ours.metrics["cost"] < expert.metrics["cost"] - 1
    assert ours.summary["global_information"] == []
    assert ours.summary["messages"]["bytes"] == 80 * ours.summary["messages"]["sent"]


def test_a_long_flight_stays_connected_and_aligned_and_stops_accelerating():
    result = sim.run(flock_scenario("gnn", nodes=50, steps=2000, output={"components": True}))
    velocity = result.record("states")["state"].reshape(-1, 50, 4)[..., 2:].mean(1)
    assert result.steps["components"].max() == 1
    assert result.steps["cost"][200:].max() < 1e-2
    assert np.linalg.norm(velocity[-1] - velocity[len(velocity) // 10]) < 0.5


@pytest.mark.parametrize("name", bundled.weights())
def test_each_bundled_weights_file_was_made_by_the_scenario_of_its_name(name):
    recipe, scenario = Weights.load(bundled.weights()[name]).recipe, sim.load(name)
    made = sim.load(scenario, {"train": recipe["train"], "world": recipe["world"], "seed": recipe["seed"]})
    keys = {"train", "world", "seed"}
    assert made.model_dump(include=keys) == scenario.model_dump(include=keys)
