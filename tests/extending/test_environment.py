import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import sim
from sim.environment import Environment
from sim.worlds import WORLDS
from tests.support import flock_scenario

FAULTS = [{"kind": "loss", "p": 0.3}, {"kind": "delay", "rounds": 1}, {"kind": "crash", "fraction": 0.2, "from": 3}]


@pytest.mark.parametrize("world", [kind for kind in WORLDS.kinds if "expert" in WORLDS[kind].controllers])
def test_pettingzoos_own_tests(world):
    scenario = sim.load(world, {"links": FAULTS, "world.steps": 12})
    parallel_api_test(Environment(scenario, say=2), num_cycles=20)
    parallel_seed_test(lambda: Environment(scenario), num_cycles=20)


def test_a_policy_outside_earns_what_it_costs_inside():
    taps = -3 * np.eye(6, 2)
    scenario = flock_scenario({"kind": "gnn", "layers": [{"taps": [taps]}]}, FAULTS, episodes=2, seed=7)
    environment, returns = Environment(scenario), []
    for seed in (7, None):
        observations, _ = environment.reset(seed)
        returns.append(0)
        while environment.agents:
            observations, rewards, *_ = environment.step({name: seen[4:] @ taps for name, seen in observations.items()})
            returns[-1] += rewards["0"]
    np.testing.assert_allclose(returns, -sim.run(scenario).episodes["cost"], atol=1e-9)


def test_what_an_agent_says_reaches_only_those_who_hear_it():
    environment = Environment(flock_scenario(links=[{"kind": "cut", "links": [[0, 1]]}]), say=1)
    environment.reset(0)
    observations, *_ = environment.step({name: np.array([0, 0, name == "0"], float) for name in environment.agents})
    seen = np.array(list(observations.values()))
    near = np.linalg.norm(seen[:, :2] - seen[0, :2], axis=1) <= 2
    assert near[1]
    np.testing.assert_array_equal(seen[:, -1] > 0, near & (np.arange(12) > 1))
