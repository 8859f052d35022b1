import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import sim
from sim.environment import Environment
from sim.worlds import WORLDS
from tests.simulator.swarm import Swarm, Wander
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


def test_copies_without_a_seed_play_other_episodes_than_each_other_and_the_test():
    flock = flock_scenario()
    starts = [Environment(flock).reset(seed)[0]["0"][:4] for seed in (None, None, 0)]
    assert len(np.unique(starts, axis=0)) == 3
    np.testing.assert_array_equal(starts[2], sim.Simulator(flock).reset().world["state"][0])


def test_the_last_observation_and_the_state_follow_the_last_action():
    environment = Environment(flock_scenario(steps=1))
    before = environment.reset(0)[0]["0"]
    after = environment.step(dict.fromkeys(environment.agents, np.array([1.0, 2.0])))[0]["0"]
    np.testing.assert_allclose(after[2:4] - before[2:4], [0.01, 0.02])
    np.testing.assert_array_equal(environment.state()[:4], after[:4])
    assert environment.state() in environment.state_space


def test_a_world_with_no_sensing_and_a_limit_on_the_norm():
    class Limited(Swarm):
        def limited(self, action):
            return action * 2 / action.norm(dim=1, keepdim=True).clamp(min=2)

    environment = Environment({"world": Limited(3), "controller": Wander}, render_mode="rgb_array")
    parallel_api_test(environment, num_cycles=10)
    np.testing.assert_array_equal(environment.action_space("0").high, [2, 2, 2])
    picture = environment.render()
    assert picture.shape == (550, 550, 3)
    assert len(np.unique(picture.reshape(-1, 3), axis=0)) > 10
