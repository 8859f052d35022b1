"""`sim.Simulator`, as a user steps it in a notebook."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import sim
from sim import testing
from sim.worlds.territory import Motion
from tests.links.test_stacks import EVERYTHING
from tests.simulator.swarm import Herd, Shy, Swarm, Wander, scenario
from tests.support import assert_same_run, flock_scenario, job_of, on_engine, on_threads

LATE = [{"kind": "loss", "p": 0.3}, {"kind": "delay", "rounds": 1, "jitter": 2}]
SCENARIOS = {
    "flocking": flock_scenario({"kind": "gnn", "hold": 2}, EVERYTHING, steps=12, episodes=2),
    "grid": {"world": {"kind": "grid", "case": "case9", "steps": 12}, "links": LATE, "episodes": 2},
    "sensor": {"world": {"kind": "sensor", "nodes": 9, "steps": 12}, "controller": "expert", "episodes": 2},
    "traffic": {"world": {"kind": "traffic", "steps": 12}, "links": LATE, "episodes": 2},
}


def stepped(simulator, state, steps):
    logs = []
    for _ in range(steps):
        state, log = simulator.step(state)
        logs.append(log)
    return state, logs


def assert_same_state(found, expected):
    assert (found.step, found.round) == (expected.step, expected.round)
    for part in ("world", "memory", "action"):
        torch.testing.assert_close(getattr(found, part), getattr(expected, part), rtol=0, atol=0)


@pytest.mark.parametrize("name", SCENARIOS)
def test_stepping_by_hand_is_the_run(name):
    result = sim.run(SCENARIOS[name] | {"output": {"messages": True}})
    simulator = sim.Simulator(SCENARIOS[name])
    state, logs = stepped(simulator, simulator.reset(), 12)
    np.testing.assert_allclose([log.metrics["cost"].mean() for log in logs], result.steps["cost"], rtol=1e-6)
    counts = pd.DataFrame([log.counts for log in logs])
    np.testing.assert_array_equal(counts, result.steps[counts.columns])
    messages = pd.concat([log.messages for log in logs])
    assert messages.to_csv(index=False) == (result.folder / "messages.csv").read_text()
    with pytest.raises(sim.InputError, match="over after 12 steps"):
        simulator.step(state)


@pytest.mark.parametrize("name", SCENARIOS)
def test_any_state_can_be_stepped_again_by_any_simulator(name):
    simulator = sim.Simulator(SCENARIOS[name])
    branch, _ = stepped(simulator, simulator.reset(), 5)
    saved = pickle.dumps(branch)
    end, _ = stepped(simulator, branch, 7)
    assert_same_state(branch, pickle.loads(saved))
    assert_same_state(stepped(simulator, branch, 7)[0], end)
    assert_same_state(stepped(sim.Simulator(SCENARIOS[name]), pickle.loads(saved), 7)[0], end)


def test_changing_the_links_in_mid_run_is_a_fault_with_a_window():
    delay, cut = {"kind": "delay", "rounds": 3}, {"kind": "cut", "links": [[0, 1]]}
    first = sim.Simulator(flock_scenario(links=[delay], steps=12))
    state, _ = stepped(first, first.reset(), 5)
    state, logs = stepped(first.with_links([cut]), state, 7)
    whole = sim.Simulator(flock_scenario(links=[delay | {"until": 5}, cut | {"from": 5}], steps=12))
    assert_same_state(state, stepped(whole, whole.reset(), 12)[0])
    heard = logs[0].inbox(0)
    assert heard["age"][heard["sender"].index("1")] == 3  # it was on its way when the link was cut


def test_an_edited_state_is_followed():
    simulator = sim.Simulator(flock_scenario("local"))
    state, before = simulator.step(simulator.reset())
    moved = state.world["state"].clone()
    moved[simulator.row("3"), 0] += 100
    _, after = simulator.step(replace(state, world={"state": moved}))
    assert before.inbox("3")["sender"]
    assert after.inbox("3")["sender"] == []


def test_a_nodes_inbox_holds_what_was_delivered_to_it():
    simulator = sim.Simulator("flocking", {"episodes": 2})
    state, _ = stepped(simulator, simulator.reset(), 3)
    _, log = simulator.step(state)
    heard = log.inbox("7", episode=1)
    assert heard["sender"] == list(
        log.messages.query("episode == 1 and receiver == '7' and fate == 'delivered'").sender
    )
    rows = [simulator.row(sender, episode=1) for sender in heard["sender"]]
    assert rows
    assert torch.equal(heard["state"], state.world["state"][rows])
    assert torch.equal(heard["layer0"], state.memory["layer0"][rows, :4])


def test_gradients_only_on_request():
    for gradients in (False, True):
        simulator = sim.Simulator(flock_scenario(), gradients=gradients)
        _, logs = stepped(simulator, simulator.reset(), 3)
        assert logs[-1].metrics["cost"].requires_grad == gradients
    logs[-1].metrics["cost"].sum().backward()
    assert any(parameter.grad.any() for parameter in simulator.program.parameters())


def test_a_state_of_another_size_is_refused():
    with pytest.raises(sim.InputError, match="has 12 rows, and this simulator has 2 episodes of 12 nodes"):
        sim.Simulator(flock_scenario(episodes=2)).step(sim.Simulator(flock_scenario()).reset())


@pytest.mark.parametrize("name", [*SCENARIOS, "swarm", "shifts"])
def test_the_torch_forms_equal_the_kernels(name, monkeypatch):
    layers = [{"taps": np.full((3, 6, 2), 0.01)}]
    jobs = {
        "swarm": [scenario(Swarm(dimensions), Shy, LATE) for dimensions in (1, 2, 3)],
        "shifts": [
            flock_scenario({"kind": "gnn", "layers": layers, "shift": shift}, EVERYTHING, steps=8)
            for shift in ("adjacency", "mean", "laplacian", "normalized")
        ],
    }
    for one in jobs.get(name) or [SCENARIOS[name]]:
        job = job_of(one, dtype="float64")
        with_kernels = on_engine(job, "local")
        with monkeypatch.context() as patch:
            patch.setattr("gnn.kernels.tensors.ENABLED", False)
            assert_same_run(on_engine(job, "local"), with_kernels)
            assert_same_run(on_threads(job, 3), with_kernels)


def test_a_silent_node_sends_nothing_and_still_hears():
    everyone, shy = (sim.Simulator(scenario(Swarm(), program, LATE[:1])) for program in (Herd, Shy))
    state = shy.reset()
    speaks = (state.world["place"][:, 0] % 1 < 0.5).numpy()
    all_messages, log = everyone.step(state)[1].messages, shy.step(state)[1]
    spoken = all_messages[speaks[24 * all_messages["episode"] + all_messages["sender"].astype(int)]]
    pd.testing.assert_frame_equal(log.messages, spoken.reset_index(drop=True))
    assert log.counts["bytes"] == 16 * log.counts["sent"] == 16 * len(spoken)
    assert any(log.inbox(node)["sender"] for node in np.flatnonzero(~speaks[:24]))


def test_a_message_is_held_while_its_sender_is_silent():
    class Once(Wander):
        def sends(self, readings, memory):
            return (memory["heard"] == 0).all(1)

    world = Swarm(motion=Motion(100), nodes=3)
    simulator = sim.Simulator(scenario(world, {"kind": Once, "hold": 2}))
    _, logs = stepped(simulator, simulator.reset(), 4)
    assert [log.counts["sent"] for log in logs] == [12, 0, 0, 0]
    assert [log.inbox(0)["age"].tolist() for log in logs] == [[0, 0], [1, 1], [2, 2], []]


@pytest.mark.parametrize("coupled", [False, True])
def test_silence_is_the_same_on_every_engine(coupled):
    links = [*LATE, {"kind": "crash", "fraction": 0.2, "from": 2}, {"kind": "noise", "std": 0.1}]
    testing.check_all(scenario(Swarm(coupled=coupled), {"kind": Shy, "hold": 2}, links))
