"""`device: cuda` against the CPU: on a GPU where there is one, and otherwise on a stand-in."""

from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import sim
from gnn import Weights
from tests.devices.mock_gpu import MockGpu
from tests.links.test_stacks import EVERYTHING
from tests.support import flock_scenario
from tests.training.test_training import averaging, flock

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = {"engine": "local", "dtype": "float64", "output.report": False}
SHORT = {"episodes": 2, "world.steps": 12}
RADIO = [{"kind": "radio", "sensitivity": -50}, {"kind": "contention", "slots": 9}, {"kind": "clock", "rate": 0.7}]
RUNS = {
    "flocking": (flock_scenario({"kind": "gnn", "hold": 2}, EVERYTHING), SHORT),
    "radio": (flock_scenario("consensus", RADIO), SHORT),
    "expert": (flock_scenario("expert"), SHORT),
    "navigation": ("navigation", SHORT),
    "navigation_3d": ("navigation_3d", SHORT),
    "barrier": ("navigation", SHORT | {"controller": "barrier"}),
    "sensor": ("sensor", SHORT),
    "kalman": ("sensor", SHORT | {"controller": "expert"}),
    **{name: (name, {}) for name in ("signal", "relative", "absolute", "rewire", "trace")},
    "own_code": (EXAMPLES / "own_code.yaml", SHORT),
    "spread": (EXAMPLES / "spread.yaml", SHORT),
}
FAULTY = [[{"kind": "burst", "p": {"between": [0.1, 0.4]}, "mean_length": 3}, {"kind": "delay", "jitter": 2}], RADIO]
BRIEF = {"train.iterations": 2, "train.batch": 2, "train.validation": {"episodes": 2}}
TRAININGS = {
    "flocking": (flock(sensing="gains", links=FAULTY, optimizer="muon", penalties={"proximity": 1}), {}),
    "imitate": (
        flock(method="imitate", links=[[{"kind": "noise", "std": 0.1}, {"kind": "crash", "fraction": 0.2}]]),
        {},
    ),
    "navigation": ("navigation", SHORT | {"train.steps": 6, "train.worlds": []}),
    "sensor": ("sensor", SHORT | {"train.steps": 6}),
    "signal": (averaging([{"taps": 3}], lipschitz=0.1, certificate={"links": 1, "weight": 0.1}), {"episodes": 2}),
}


@pytest.fixture
def gpu(monkeypatch):
    """Gives the context in which `device: cuda` works."""
    if torch.cuda.is_available():
        return nullcontext()
    monkeypatch.setattr("sim.devices.require_gpu", lambda: None)
    return MockGpu()


def messages(result):
    return pd.read_csv(result.folder / "messages.csv")


@pytest.mark.parametrize("name", RUNS)
def test_a_run_meets_the_faults_of_the_cpu_and_has_its_results(name, gpu):
    scenario = sim.load(sim.load(*RUNS[name]), SMALL | {"output.messages": True})
    expected = sim.run(scenario)
    with gpu:
        found = sim.run(sim.load(scenario, {"device": "cuda"}))
    pd.testing.assert_frame_equal(messages(found), messages(expected))
    pd.testing.assert_frame_equal(found.steps, expected.steps, rtol=1e-8, atol=1e-10)
    assert torch.cuda.is_available() or gpu.reads


@pytest.mark.parametrize("name", TRAININGS)
def test_a_training_finds_the_weights_of_the_cpu(name, gpu):
    scenario = sim.load(sim.load(*TRAININGS[name]), SMALL | BRIEF)
    expected = sim.train(scenario)
    with gpu:
        found = sim.train(sim.load(scenario, {"device": "cuda"}))
    weights = [Weights.load(result.weights).network.state_dict() for result in (found, expected)]
    torch.testing.assert_close(*weights, rtol=1e-3, atol=1e-3)  # Muon works in bfloat16
    assert found.summary["training"]["validation"] == pytest.approx(expected.summary["training"]["validation"], 1e-3)
    assert torch.cuda.is_available() or gpu.products


def test_compare_checks_the_gpu_against_the_central_engine(gpu):
    with gpu:
        result = sim.compare(sim.load("flocking_gcnn", SHORT | {"engine": "local", "device": "cuda"}))
    assert result.summary["comparison"]["agrees"]


def test_an_interrupted_run_goes_on(gpu, tmp_path):
    scenario = sim.load(RUNS["flocking"][0], SMALL | {"device": "cuda", "engine.checkpoint": 10})

    def interrupt(task, done):
        if done > 0.5:
            raise KeyboardInterrupt

    with gpu:
        with pytest.raises(KeyboardInterrupt):
            sim.run(scenario, tmp_path, progress=interrupt)
        resumed = sim.run(scenario, tmp_path)
    np.testing.assert_allclose(resumed.steps, sim.run(sim.load(scenario, {"device": "cpu"})).steps, rtol=1e-8)


def test_stepping_by_hand_gives_tensors_on_the_gpu(gpu):
    with gpu:
        simulator = sim.Simulator(flock_scenario(links=[{"kind": "loss", "p": 0.5}]), {"device": "cuda"})
        state, log = simulator.step(simulator.reset())
        assert state.world["state"].is_cuda and log.action.is_cuda and log.metrics["cost"].is_cuda
        assert log.metrics["min_distance"] > 0
        assert len(log.messages) == log.counts["sent"]


@pytest.mark.parametrize(
    ("name", "engine", "reason"),
    [
        ("grid", "local", "device: the world 'grid' runs only on the CPU"),
        ("traffic", "local", "device: the world 'traffic' runs only on the CPU"),
        ("flocking", "ray", "the engine 'ray' runs only on the CPU; a GPU needs engine: local"),
        ("flocking", "local", "device: torch finds no GPU on this machine"),
    ],
)
def test_what_stays_on_the_cpu_says_so_before_it_starts(name, engine, reason, monkeypatch, tmp_path):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(sim.InputError, match=reason):
        sim.run(sim.load(name, {"device": "cuda", "engine": engine}), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_stand_in_keeps_the_rules_of_a_gpu():
    with MockGpu() as gpu:
        there = torch.ones(3, device="cuda")
        with pytest.raises(RuntimeError, match="same device"):
            there[1:] * 2 + torch.ones(2)
        with pytest.raises(TypeError, match="numpy"):
            torch.ones(3).to("cuda").sum(0, keepdim=True).numpy()
        assert not gpu.reads
        assert there.cpu().numpy().sum() == there.sum().item() == len(there[there > 0])
        assert gpu.reads == ["cpu", "item", "__getitem__"]
