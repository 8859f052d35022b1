"""Real Ray actors against the other engines."""

import os
import signal
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch

import sim
from gnn import Network, Shift, Weights
from gnn.layers import LAYERS
from sim.scenario.build import build
from sim.scenario.memory import ACTOR_BYTES
from sim.testing import check_engines_agree
from tests.engines.heat import Heat
from tests.gnn.test_architectures import OPTIONS
from tests.links.test_stacks import EVERYTHING
from tests.support import (
    EXAMPLES,
    assert_same_run,
    flock_scenario,
    job_of,
    on_engine,
    random_graph,
    random_layers,
    signal_scenario,
    watched,
)

pytestmark = pytest.mark.usefixtures("ray_runtime")
LOSS = [{"kind": "loss", "p": 0.3}]


@pytest.mark.parametrize("links", [[], LOSS])
@pytest.mark.parametrize("actors", [1, 2, 3, "per-node"])
def test_all_engines_agree_on_a_directed_weighted_graph(random, actors, links):
    scenario = signal_scenario(random_graph(random, 5, 0.6), random_layers(random), links, shift="normalized")
    central, local = (sim.run(scenario | {"engine": engine}) for engine in ("central", "local"))
    ray = sim.run(scenario | {"engine": {"kind": "ray", "actors": actors}})
    for result in (local, ray):
        np.testing.assert_allclose(result.outputs, central.outputs, rtol=0, atol=1e-9)
        assert result.summary["messages"] == central.summary["messages"]
        assert result.metrics == pytest.approx(central.metrics, abs=1e-9)
    assert (ray.summary["messages"]["lost"] > 0) == bool(links)
    assert ray.summary["actors"] == (5 if actors == "per-node" else actors)
    assert ("messages" in ray.summary["bytes_between_actors"]) == (actors != 1)


def test_a_stack_of_link_models_on_a_flock():
    job = job_of(flock_scenario({"kind": "gnn", "hold": 2}, EVERYTHING, nodes=16, steps=120, episodes=2))
    assert_same_run(on_engine(job, "ray", 3), on_engine(job, "central"))


def test_a_network_of_every_architecture_in_a_coupled_world(tmp_path):
    torch.manual_seed(0)
    widths = [1, 3, 3, 3, 3, 3]
    layers = [
        LAYERS[kind].fresh(inputs, outputs, Heat.graph.matrix, **OPTIONS[kind])
        for kind, inputs, outputs in zip(OPTIONS, widths, widths[1:], strict=False)
    ]
    network = Network([*layers, LAYERS["filter"](3, 1)], Shift("mean"), "delayed")
    Weights(network, "heat", "signal").save(tmp_path / "w.safetensors")
    scenario = signal_scenario(np.eye(6), None, LOSS, weights=tmp_path / "w.safetensors")
    job = watched(build(sim.load(scenario), Heat()))
    assert_same_run(on_engine(job, "ray", 2), on_engine(job, "central"))


@pytest.mark.skipif(psutil.virtual_memory().available < 55 * ACTOR_BYTES, reason="50 actors do not fit in memory")
def test_fifty_robots_on_fifty_actors():
    scenario = flock_scenario("gnn", LOSS, nodes=50, steps=200)
    ray, local = sim.run(scenario | {"engine": {"actors": "per-node"}}), sim.run(scenario)
    assert ray.summary["actors"] == 50
    assert ray.summary["messages"] == local.summary["messages"]
    np.testing.assert_allclose(ray.episodes, local.episodes, rtol=0, atol=1e-9)


def newest_actor():
    actors = [p for p in psutil.Process().children(recursive=True) if p.name().startswith("ray::Actor")]
    return max(actors, key=psutil.Process.create_time)


def test_killed_actors_are_replaced_and_the_result_is_the_undisturbed_one():
    links = [{"kind": "delay", "jitter": 2}, {"kind": "crash", "fraction": 0.1, "from": 20}]
    scenario = flock_scenario({"kind": "gnn", "hold": 1}, links, 30, 200, output={"messages": True})
    moments = [0.15, 0.55]

    def progress(task, done):
        if moments and done > moments[0]:
            newest_actor().kill()
            moments.pop(0)

    disturbed = sim.run(scenario | {"engine": {"actors": 2, "checkpoint": 20}}, progress=progress)
    undisturbed = sim.run(scenario)
    assert disturbed.summary["restarts"] == 2
    assert disturbed.messages.equals(undisturbed.messages)
    np.testing.assert_allclose(disturbed.steps, undisturbed.steps, rtol=0, atol=1e-9)


def test_the_actors_listen_on_files_in_a_private_folder_that_is_removed():
    paths = set()

    def progress(task, done):
        if done:
            pid = newest_actor().pid
            paths.update(
                socket.laddr for socket in psutil.net_connections("unix") if socket.pid == pid and socket.laddr
            )
            assert all(Path(path).parent.stat().st_mode & 0o077 == 0 for path in paths)

    sim.run(flock_scenario(steps=2, engine={"actors": 2}), progress=progress)
    assert paths
    assert all(Path(path).is_absolute() and not Path(path).parent.exists() for path in paths)


def test_the_users_own_code_runs_on_ray():
    check_engines_agree(EXAMPLES / "own_code.yaml", ray=True)


def test_a_failure_on_one_actor_stops_the_run_with_its_cause():
    scenario = signal_scenario(np.ones((4, 4)) * 1e200, [{"taps": [0, 0, 1]}]) | {"engine": {"actors": 2}}
    with pytest.raises(sim.RunError, match=r"^step 0, node '\d', episode 0: the action is not finite"):
        sim.run(scenario)


@pytest.mark.parametrize(
    ("harm", "timeout", "cause"), [(signal.SIGKILL, 600, "after 0 restarts.* died"), (signal.SIGSTOP, 2, "no answer")]
)
def test_a_hung_actor_or_one_death_too_many_ends_in_an_error(harm, timeout, cause):
    victims = []

    def progress(task, done):
        if done and not victims:
            victims.append(newest_actor())
            os.kill(victims[0].pid, harm)

    with pytest.raises(sim.RunError, match=cause):
        sim.run(
            flock_scenario(steps=50_000, engine={"actors": 2, "timeout": timeout, "restarts": 0}), progress=progress
        )
