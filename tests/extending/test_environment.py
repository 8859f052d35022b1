import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import sim
from sim.environment import Environment
from sim.worlds import WORLDS
from tests.simulator.swarm import Swarm, Wander
from tests.support import flock_scenario, random_graph

FAULTS = [{"kind": "loss", "p": 0.3}, {"kind": "delay", "rounds": 1}, {"kind": "crash", "fraction": 0.2, "from": 3}]


@pytest.mark.parametrize("world", [kind for kind in WORLDS.kinds if "expert" in WORLDS[kind].controllers])
def test_pettingzoos_own_tests(world):
    scenario = sim.load(world, {"links": FAULTS, "world.steps": 12})
    parallel_api_test(Environment(scenario, say=2), num_cycles=20)
    with_table = Environment(scenario, say=1, neighbours=3)
    parallel_api_test(with_table, num_cycles=4)
    assert all(seen in with_table.observation_space(agent) for agent, seen in with_table.reset(0)[0].items())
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


@pytest.mark.parametrize("world", ["flocking", "grid", "traffic"])
def test_own_rewards_differ_and_their_mean_is_the_next_steps_shared_reward(world):
    scenario = sim.load(world, {"world.steps": 30, "dtype": "float64"})
    rewards = {"own": [], None: []}
    for reward, earned in rewards.items():
        environment = Environment(scenario, reward=reward)
        environment.reset(0)
        action = np.full(environment.world.actions, 0.5)  # a grid's effort is then the same in every step
        while environment.agents:
            earned.append(list(environment.step(dict.fromkeys(environment.agents, action))[1].values()))
    own, shared = map(np.array, rewards.values())
    assert np.ptp(own[-1]) > 0
    assert not np.ptp(shared, axis=1).any()
    np.testing.assert_allclose(own.mean(1)[:-1], shared[1:, 0], rtol=1e-9)


def test_a_world_of_ones_own_gives_its_rewards_unless_they_are_to_be_shared():
    class Rewarding(Swarm):
        def rewards(self, state, action):
            return action[:, 0] if action.any() else action

    def first_rewards(pushes, **options):
        environment = Environment({"world": Rewarding(3), "controller": Wander}, **options)
        environment.reset(0)
        actions = {agent: np.array([pushes * k, 0, 0]) for k, agent in enumerate(environment.agents)}
        return list(environment.step(actions)[1].values())

    assert first_rewards(0.25)[:3] == [0, 0.25, 0.5]
    assert len(set(first_rewards(0.25, reward="shared"))) == 1
    with pytest.raises(sim.RunError, match=r"Rewarding.rewards gave .*, and must give \[\d+\]"):
        first_rewards(0)


def test_the_table_holds_the_nearest_of_the_messages_that_arrived():
    """A controller that does nothing meets the same faults, and its simulator lists what each node heard."""
    idle = {"kind": "gnn", "layers": [{"taps": np.zeros((1, 6, 2))}], "hold": 2}
    scenario = flock_scenario(idle, [{"kind": "loss", "p": 0.5}, {"kind": "delay", "rounds": 1}])
    environment = Environment(scenario, neighbours=4, say=1)
    simulator = sim.Simulator(scenario)
    environment.reset(0)
    state, log = simulator.step(simulator.reset())
    for _ in range(4):
        observations, *_ = environment.step({agent: np.array([0, 0, int(agent) / 16]) for agent in environment.agents})
        state, log = simulator.step(state)

    counts = []
    for agent, seen in observations.items():
        heard = log.inbox(agent)
        counts.append(len(heard["sender"]))
        nearest = np.linalg.norm(heard["state"].numpy()[:, :2] - seen["own"][:2], axis=1).argsort()[:4]
        senders = np.array(heard["sender"], int)[nearest]
        padding = (0, 4 - len(nearest))
        np.testing.assert_array_equal(seen["mask"], np.arange(4) < len(nearest))
        np.testing.assert_array_equal(seen["sender"], np.pad(senders, padding, constant_values=-1))
        np.testing.assert_array_equal(seen["age"], np.pad(heard["age"].numpy()[nearest], padding))
        expected = np.column_stack([heard["state"].numpy()[nearest], senders / 16])
        np.testing.assert_array_equal(seen["messages"], np.pad(expected, (padding, (0, 0))))
    assert min(counts) < 4 < max(counts)
    assert environment.message_columns == {"state": slice(0, 4), "said": slice(4, 5)}


def test_without_positions_the_table_begins_with_the_heaviest_link(random):
    graph = random_graph(random, density=0.8) * (1 - np.eye(7))
    scenario = {"world": {"kind": "signal", "graph": graph, "target": "mean"}}
    observations, _ = Environment(scenario, neighbours=2, say=1).reset(0)
    np.testing.assert_array_equal([observations[str(k)]["sender"] for k in range(6)], (-graph).argsort(1)[:6, :2])
    for options, complaint in [
        ({"neighbours": 2}, "sends no messages; let the agents `say` something"),
        ({"neighbours": 0}, "neighbours: must be None or a whole number from 1 up"),
        ({"reward": "own"}, "has no method `rewards`"),
        ({"reward": "mine"}, "reward: must be None, 'own' or 'shared'"),
    ]:
        with pytest.raises(sim.InputError, match=complaint):
            Environment(scenario, **options)
