"""The controller that does nothing."""

import pytest
import torch

import sim
from tests.support import EXAMPLES


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_idle_drones_say_nothing_and_stay_where_they_are(dtype):
    simulator = sim.Simulator(sim.load(EXAMPLES / "escort.yaml", {"controller": "idle", "dtype": dtype}))
    start = simulator.reset()
    state, log = simulator.step(start)
    assert log.counts["sent"] == 0
    assert torch.equal(state.world["position"], start.world["position"])


@pytest.mark.parametrize("name", ["flocking", "navigation_3d", "sensor", "grid", "traffic", "signal"])
def test_idle_runs_in_a_bundled_world(name):
    simulator = sim.Simulator(sim.load(name, {"controller": "idle", "episodes": 1, "engine": "local"}))
    _, log = simulator.step(simulator.reset())
    assert not log.action.any()
    assert all(values.isfinite().all() for values in log.metrics.values())
