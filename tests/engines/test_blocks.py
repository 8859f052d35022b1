"""The actors' code against the centralized computation, over many random cases."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from queue import SimpleQueue

import numpy as np
import pytest
import torch

import sim
from agents.robot.neighbours import Features, Repulsion, Threat
from sim.draws import Rows
from sim.engines.checkpoint import Checkpoint
from sim.engines.local import ThreadPool, ThreadTransport
from sim.engines.partition import owners
from sim.engines.workers import supervised
from sim.links.faults import Faults
from sim.linkset import LinkSet
from sim.scenario.build import build
from sim.simulator.inbox import BlockInbox, RoundContext
from tests.engines.heat import Heat, Survey
from tests.support import (
    SHIFTS,
    assert_same_run,
    flock_scenario,
    job_of,
    on_engine,
    on_threads,
    random_graph,
    random_layers,
    signal_scenario,
    watched,
)

LOSS = [{"kind": "loss", "p": 0.3}]


@pytest.mark.parametrize("blocks", [2, 3, 7])
@pytest.mark.parametrize("shift", SHIFTS)
def test_a_fixed_graph_in_blocks(random, shift, blocks):
    job = job_of(signal_scenario(random_graph(random), random_layers(random), LOSS, shift=shift), episodes=3)
    assert_same_run(on_threads(job, blocks), on_engine(job, "central"))


@pytest.mark.parametrize("blocks", [2, 5, 20])
@pytest.mark.parametrize("controller", ["expert", "local", "consensus", "gnn"])
def test_a_flock_in_blocks(controller, blocks):
    job = job_of(flock_scenario(controller, LOSS, nodes=20, episodes=2))
    assert_same_run(on_threads(job, blocks), on_engine(job, "central"))


@pytest.mark.parametrize("seed", range(4))
def test_robots_that_fly_through_each_other_are_always_found(seed):
    """Hard thrust in arbitrary directions mixes the blocks, and tests the margins of the neighbour lists."""
    layers = random_layers(np.random.default_rng(seed), (6, 2), (2,), size=3)
    layers.append({"taps": [10 * np.eye(2)]})
    scenario = flock_scenario({"kind": "gnn", "layers": layers, "shift": "mean"}, nodes=40, steps=60, seed=seed)
    job = job_of(scenario, **{"world.speed": 6, "world.dt": 0.02})
    for states, fates in (on_engine(job, "local"), on_threads(job, 8)):
        positions = states["state"][:, :2].reshape(60, 40, 1, 2)
        near = (np.linalg.norm(positions - positions.transpose(0, 2, 1, 3), axis=3) <= 2) & ~np.eye(40, dtype=bool)
        np.testing.assert_array_equal(
            np.column_stack([fates[k] for k in ("step", "receiver", "sender")]), np.argwhere(near)
        )


def test_local_splits_a_large_flock_over_threads_and_stops_them_all_on_an_error(monkeypatch):
    scenario = flock_scenario("gnn", LOSS, nodes=60, episodes=2, engine={"checkpoint": 10})
    whole, before = sim.run(scenario), threading.active_count()
    monkeypatch.setattr("sim.engines.local.BLOCK_NODES", 30)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    counts = []
    split = sim.run(scenario, progress=lambda task, done: counts.append(threading.active_count()))
    assert max(counts) == before + 2
    np.testing.assert_allclose(split.steps, whole.steps, rtol=0, atol=1e-9)

    def fail_in_one_block(self, links, *given, step, **keys):
        if step == 20 and 0 in links.receivers.node:
            raise sim.RunError("on purpose")
        return decide(self, links, *given, step=step, **keys)

    decide = Faults.decide
    monkeypatch.setattr(Faults, "decide", fail_in_one_block)
    with pytest.raises(sim.RunError, match="on purpose"):
        sim.run(scenario)
    assert threading.active_count() == before


def test_a_spectral_scale_at_each_step_is_global_and_says_so(random):
    controller = {"kind": "gnn", "layers": random_layers(random, (6, 2), (3,)), "scale": "spectral"}
    job = job_of(flock_scenario(controller, LOSS, episodes=2))
    assert_same_run(on_threads(job, 3), on_engine(job, "central"))
    assert "eigenvalue" in sim.run(flock_scenario(controller)).summary["global_information"][0]


@pytest.mark.parametrize("world", ["signal", "flocking"])
def test_no_message_crosses_a_non_link(random, world):
    """With a block a node, the frames that cross are exactly the messages on the links."""
    frames = set()

    class Tapped(ThreadTransport):
        def send(self, peer, purpose, tag, arrays):
            if purpose == "messages":
                frames.add((tag, peer, self.block))
            super().send(peer, purpose, tag, arrays)

    graph = random_graph(random, 12, 0.2)
    scenario = signal_scenario(graph, random_layers(random)) if world == "signal" else flock_scenario(steps=20)
    states, _ = on_threads(job_of(scenario), 12, Tapped)
    if world == "signal":
        links = np.broadcast_to(graph > 0, (3, 12, 12))
    else:
        positions = states["state"][:, :2].reshape(20, 12, 1, 2)
        links = np.linalg.norm(positions - positions.transpose(0, 2, 1, 3), axis=3) <= 2
    assert frames == set(map(tuple, np.argwhere(links & ~np.eye(12, dtype=bool)).tolist()))
    assert not links.all()


def test_a_robot_is_unmoved_by_what_cannot_yet_have_reached_it(tmp_path):
    """In a line, news of robot 0 travels one hop a step."""
    positions = np.column_stack([1.5 * np.arange(8), np.zeros(8)])
    actions = []
    for nudge in (0, 0.5):
        np.savez(tmp_path / "starts.npz", positions=positions, velocities=nudge * np.eye(8, 1) * [1, 1])
        job = job_of(flock_scenario(nodes=8, steps=5), **{"world.starts": tmp_path / "starts.npz"})
        actions.append(on_engine(job, "local")[0]["action"].reshape(5, 8, 2))
    changed = (actions[0] != actions[1]).any(2)
    assert changed[0, :2].all()
    np.testing.assert_array_equal(changed[:, 2:], np.arange(2, 8) <= np.arange(5)[:, None] + 1)


@pytest.mark.parametrize("blocks", [1, 2, 6])
def test_a_coupled_world_has_one_plant(random, blocks):
    scenario = signal_scenario(np.eye(6), random_layers(random, (1, 3, 1)), LOSS) | {"episodes": 2}
    job = watched(build(sim.load(scenario), Heat()))
    assert_same_run(on_threads(job, blocks), on_engine(job, "central"))


def test_global_information_only_for_a_program_that_declares_it(random):
    graph = random_graph(random)
    job = replace(job_of(signal_scenario(graph, [{"taps": [1]}]), episodes=2), program=Survey())
    for states, _ in (on_engine(job, "central"), on_threads(job, 3)):
        for x, action in zip(states["signal"].reshape(2, 7), states["action"].reshape(2, 7, 3), strict=True):
            largest = [max((x[j] for j in np.flatnonzero(graph[i]) if j != i), default=0) for i in range(7)]
            np.testing.assert_allclose(action, np.column_stack([largest, [x.sum()] * 7, [x[2]] * 7]), atol=1e-12)
    job.program.global_information = ()
    with pytest.raises(sim.RunError, match="Survey asks for global information, and does not declare it"):
        on_engine(job, "local")


@pytest.mark.parametrize("function", [Features(0.01), Repulsion(0.01), Threat(0.01)])
@pytest.mark.parametrize("aged", [False, True])
def test_each_kernel_equals_its_torch_form(random, function, aged):
    rows, job = Rows.grid(0, range(1), np.arange(30)), job_of(flock_scenario("local"))
    links = LinkSet.of(rows, rows, *np.nonzero((random.random((30, 30)) < 0.3) & ~np.eye(30, dtype=bool)))
    table = {"state": torch.from_numpy(random.normal(size=(30, 4)) * [0.6, 0.6, 3, 3])}
    age = torch.from_numpy(random.integers(0, 5, len(links), np.int32)) if aged else 2
    inbox = BlockInbox(RoundContext(job, None, 0, 0, table, links, 1.0), table, links, age)
    with torch.enable_grad():
        expected = inbox.sum(function, table["state"])
    with torch.no_grad():
        np.testing.assert_allclose(inbox.sum(function, table["state"]), expected, rtol=1e-11, atol=1e-11)
    assert (expected != 0).any(0).all()


@pytest.mark.parametrize("world", ["signal", "flocking"])
def test_the_messages_that_cross_between_blocks_are_counted(random, world):
    links = [*LOSS, {"kind": "crash", "nodes": [1]}]
    graph = random_graph(random, 12)
    scenario = (
        signal_scenario(graph, random_layers(random), links) if world == "signal" else flock_scenario("gnn", links)
    )
    job = replace(job_of(scenario, episodes=2), blocks=3)
    with supervised(job, Checkpoint(), ThreadPool) as running:
        (chunk,) = running
    owner = owners(job)
    crossing = owner[chunk.fates["sender"]] != owner[chunk.fates["receiver"]]
    assert 0 < chunk.traffic["crossings"] == crossing.sum() < len(crossing)


@pytest.mark.parametrize("blocks", [1, 2, 5, 8])
def test_all_blocks_learn_each_others_arrays_in_a_few_frames(blocks):
    boxes, frames = [SimpleQueue() for _ in range(blocks)], []

    class Counted(ThreadTransport):
        def post(self, peer, frame):
            frames.append(frame.block)
            super().post(peer, frame)

    with ThreadPoolExecutor(blocks) as pool:
        shares = list(
            pool.map(lambda k: Counted(k, blocks, boxes).all_gather("global", 0, np.full(k, k)), range(blocks))
        )
    for found in shares:
        np.testing.assert_equal(found, [np.full(k, k) for k in range(blocks)])
    assert len(frames) == blocks * np.ceil(np.log2(blocks))
