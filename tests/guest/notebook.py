"""Mixes runs with the user's own Ray and with a cluster, in one process. Run it where there is only loopback."""

import os
import signal
import subprocess
import sys
from unittest.mock import patch

import pytest

import sim

SCENARIO = {"dtype": "float64", "world": {"kind": "flocking", "nodes": 6, "steps": 5}, "controller": "consensus"}
CLUSTER = "127.0.0.1:6399"
CLUSTER_TOKEN = "c" * 64
# `ray start`, less the process that looks for a cloud's metadata service.
RAY = """from ray._private.node import Node; Node.start_api_server = Node.start_monitor = lambda *a, **k: None
from ray.scripts.scripts import main; main()"""
HEAD = """start --head --port 6399 --num-cpus 1 --num-gpus 0 --resources {"TPU":0} --object-store-memory 100000000
--include-dashboard false --disable-usage-stats"""


def process_state():
    return signal.getsignal(signal.SIGTERM), sys.excepthook, dict(os.environ)


def run(**engine):
    before = process_state()
    assert sim.run(SCENARIO | {"engine": {"actors": 1} | engine}).metrics == pytest.approx(expected)
    assert process_state() == before


def start_own_ray():
    with patch.object(Node, "start_api_server"), patch.object(Node, "start_monitor"):
        ray.init("local", num_cpus=1, num_gpus=0, resources={"TPU": 0}, object_store_memory=10**8)
    assert ray.get(ray.remote(lambda: 7).remote()) == 7


expected = sim.run(SCENARIO).metrics
subprocess.run(
    [sys.executable, "-c", RAY, *HEAD.split()], env=os.environ | {"RAY_AUTH_TOKEN": CLUSTER_TOKEN}, check=True
)
run()

import ray  # noqa: E402
from ray._private.node import Node  # noqa: E402

start_own_ray()
os.environ["RAY_AUTH_TOKEN"] = CLUSTER_TOKEN
run(address=CLUSTER)
assert ray.get(ray.remote(lambda: 7).remote()) == 7
assert not ray._private.state.actors()  # the run's actor was on the cluster
ray.shutdown()

run()
run(address=CLUSTER)
os.environ["RAY_AUTH_TOKEN"] = "d" * 64
with pytest.raises(sim.RunError, match=r"(?is)cannot join the Ray cluster.*token"):
    run(address=CLUSTER)
assert not ray.is_initialized()
