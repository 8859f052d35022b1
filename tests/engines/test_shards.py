"""Many episodes on several threads or processes, against the same on one."""

import multiprocessing
import threading

import numpy as np
import pytest
import torch

import sim
from sim.links.model import Fate
from tests.support import assert_same_run, flock_scenario, job_of, on_engine

LATE = [{"kind": "loss", "p": 0.3}, {"kind": "delay", "jitter": 3}]
SCENARIOS = {
    "delayed": flock_scenario({"kind": "gnn", "hold": 2}, LATE),
    "centre": {"world": {"kind": "sensor", "nodes": 9, "steps": 30}, "controller": "expert", "dtype": "float64"},
    "coupled": {"world": {"kind": "grid", "case": "case9", "steps": 30}, "links": LATE, "dtype": "float64"},
}


def use_threads(monkeypatch, count):
    monkeypatch.setattr("sim.engines.local.SHARD_ROWS", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: count)
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)


@pytest.mark.parametrize("forks_from", [0, 10**9], ids=["processes", "threads"])
@pytest.mark.parametrize("name", SCENARIOS)
def test_shards_give_the_states_and_fates_of_one_block_in_the_same_order(name, forks_from, monkeypatch):
    monkeypatch.setattr("sim.engines.local.FORK_ROW_STEPS", forks_from)
    job = job_of(SCENARIOS[name], episodes=5)
    whole = on_engine(job, "local")
    use_threads(monkeypatch, 3)
    assert_same_run(split := on_engine(job, "local"), whole)
    np.testing.assert_equal(split[1], whole[1])


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_run_goes_on_with_another_number_of_shards(name, monkeypatch, tmp_path):
    scenario = sim.load(SCENARIOS[name], {"episodes": 5, "engine.checkpoint": 10, "output.report": False})
    whole, before, seen = sim.run(scenario), threading.active_count(), []

    def interrupt(task, done):
        if done > 0.5:
            assert threading.active_count() > before
            raise KeyboardInterrupt

    use_threads(monkeypatch, 2)
    with pytest.raises(KeyboardInterrupt):
        sim.run(scenario, tmp_path, progress=interrupt)
    assert threading.active_count() == before
    use_threads(monkeypatch, 3)
    resumed = sim.run(scenario, tmp_path, progress=lambda task, done: seen.append(done))
    assert seen[0] > 0.5
    np.testing.assert_allclose(resumed.episodes, whole.episodes, rtol=1e-9)
    np.testing.assert_allclose(resumed.steps, whole.steps, rtol=1e-9, atol=1e-12)


def test_a_program_that_cannot_be_copied_keeps_to_one_thread(monkeypatch):
    job = job_of(flock_scenario("local"), episodes=4)
    whole = on_engine(job, "local")
    job.program.library = torch.nn.functional
    use_threads(monkeypatch, 2)
    assert_same_run(on_engine(job, "local"), whole, 0)


def test_a_process_that_is_killed_is_replaced_and_none_is_left(monkeypatch):
    scenario = sim.load(SCENARIOS["delayed"], {"episodes": 4, "world.steps": 100, "engine.checkpoint": 10})
    whole = sim.run(scenario)
    monkeypatch.setattr("sim.engines.local.FORK_ROW_STEPS", 0)
    monkeypatch.setattr("sim.engines.job.CHUNK_STEPS", 1)
    use_threads(monkeypatch, 2)
    killed = []

    def kill_one(task, done):
        if done > 0.3 and not killed:
            killed.append(multiprocessing.active_children()[0])
            killed[0].kill()

    disturbed = sim.run(scenario, progress=kill_one)
    assert disturbed.summary["restarts"] == 1
    np.testing.assert_allclose(disturbed.episodes, whole.episodes, rtol=1e-9)
    assert not multiprocessing.active_children()


def test_own_code_stays_in_this_process(monkeypatch):
    steps = set()

    class Watching(Fate):
        def decide(self, post):
            steps.add(post.step)

    monkeypatch.setattr("sim.engines.local.FORK_ROW_STEPS", 0)
    use_threads(monkeypatch, 2)
    sim.run(sim.load(flock_scenario("local", [Watching()], steps=30), {"episodes": 4}))
    assert steps == set(range(30))
