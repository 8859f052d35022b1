"""The user's torch state neither affects a result nor is changed by it."""

from contextlib import contextmanager, nullcontext

import numpy as np
import pytest
import torch

import sim
from agents.program import Program
from tests.support import EXAMPLES, flock_scenario, signal_scenario


class Untrained(Program):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 2)

    def update(self, readings, memory, inbox):
        return memory, self.layer(readings["state"]) + torch.ones(2) / 3

    def message(self, readings, memory):
        return readings


@contextmanager
def float64_by_default():
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


def torch_state():
    modes = torch.is_grad_enabled(), torch.is_inference_mode_enabled(), torch.is_autocast_enabled("cpu")
    return torch.get_rng_state().tolist(), torch.get_default_dtype(), torch.get_default_device(), modes


def results():
    written_taps = signal_scenario(np.ones((3, 3)), [{"taps": [0.1, 0.7]}]) | {"dtype": "float32"}
    trained = sim.train(sim.load(EXAMPLES / "own_world.yaml", {"train.iterations": 2, "engine": "local"}))
    simulator = sim.Simulator(flock_scenario(dtype="float32"), gradients=True)
    _, log = simulator.step(simulator.reset())
    assert log.action.requires_grad
    return [
        trained.metrics,
        log.action.tolist(),
        sim.stability(written_taps).summary["stability"],
        sim.run(flock_scenario(Untrained, steps=3, dtype="float32")).metrics,
    ]


@pytest.fixture(scope="module")
def expected():
    return results()


@pytest.mark.parametrize(
    "setting",
    [
        nullcontext,
        torch.no_grad,
        torch.inference_mode,
        float64_by_default,
        lambda: torch.device("meta"),
        lambda: torch.autocast("cpu"),
    ],
)
def test_any_state_gives_the_same_results_and_stays(setting, expected):
    torch.manual_seed(1234)
    with setting():
        before = torch_state()
        assert results() == expected
        assert torch_state() == before
