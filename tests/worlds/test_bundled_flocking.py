"""What the bundled controller promises."""

import pytest
import torch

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
    assert ours.summary["messages"]["bytes"] == 44 * ours.summary["messages"]["sent"]


def flight(links, steps, controller="gnn"):
    """Gives the result, and the flock's mean velocity in every hundredth step."""
    output = {"components": not links, "record": {"every": 100}}
    result = sim.run(flock_scenario(controller, links, nodes=50, steps=steps, output=output, dtype="float32"))
    return result, result.record("states")["state"].reshape(-1, 50, 4)[..., 2:].mean(1)


@pytest.mark.parametrize(("links", "steps"), [([], 20_000), (BAD, 3000)])
def test_an_aligned_flock_stays_as_it_is(links, steps):
    result, velocity = flight(links, steps)
    assert links or result.steps["components"].max() == 1
    assert result.steps["cost"][200:].sum() < 0.01 * result.steps["cost"][:200].sum()
    assert abs(velocity[2:] - velocity[2]).max() < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_no_weights_can_keep_a_flock_accelerating(seed, tmp_path):
    stored = Weights.load(bundled.weights()["flocking"])
    generator = torch.Generator().manual_seed(seed)
    for values in stored.network.parameters():
        values.data = torch.randn(values.shape, generator=generator)
    stored.save(tmp_path / "wild.safetensors")
    _, velocity = flight(HALF, 1500, {"kind": "gnn", "weights": tmp_path / "wild.safetensors"})
    assert abs(velocity[-1] - velocity[-5]).max() < 0.05
    assert abs(velocity[-1] - velocity[0]).max() < 3  # within the velocities at the start


@pytest.mark.parametrize("name", bundled.weights())
def test_each_bundled_weights_file_was_made_by_the_scenario_of_its_name(name):
    recipe, scenario = Weights.load(bundled.weights()[name]).recipe, sim.load(name)
    made = sim.load(scenario, {"train": recipe["train"], "world": recipe["world"], "seed": recipe["seed"]})
    keys = {"train", "world", "seed"}
    assert made.model_dump(include=keys) == scenario.model_dump(include=keys)
