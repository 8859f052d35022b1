"""The Ray that the command starts for itself."""

import ipaddress
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest

import sim

GNN_SIM = [sys.executable, str(Path(__file__).parents[2] / "run_sim.py")]
SMALL = ["flocking", "--actors", "2", "--set", "episodes=1", "--set", "output.report=false", "--out", "out"]
ISOLATED = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "--"]
CAN_TRACE = all(map(shutil.which, ["unshare", "ip", "strace"])) and not subprocess.run([*ISOLATED, "true"]).returncode


@pytest.fixture
def environment(tmp_path):
    """With a home of its own, and a mark by which the run's processes can be told."""
    (tmp_path / "home").mkdir()
    return os.environ | {"HOME": str(tmp_path / "home"), "MARK": uuid.uuid4().hex, "SPT_NOENV": "1"}


def marked(environment):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("MARK") == environment["MARK"]:
                found.append(process)
    return found


def addresses(tmp_path, *command):
    """Every address that the command, or any process below it, binds, dials or sends to."""
    calls = "trace=bind,connect,sendto,sendmsg,sendmmsg"
    trace = ["strace", "-f", "-qq", "--seccomp-bpf", "-e", calls, "-e", "signal=none", "-o", "trace"]
    subprocess.run([*ISOLATED, *trace, *command], cwd=tmp_path, check=True, timeout=200)
    named = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', (tmp_path / "trace").read_text())
    return {ipaddress.ip_address(address.removeprefix("::ffff:")) for address in named}


@pytest.mark.skipif(not CAN_TRACE, reason="needs strace and a network namespace")
def test_only_loopback_is_bound_or_dialled_even_if_ray_was_imported_first(tmp_path):
    wide = addresses(tmp_path, sys.executable, "-c", "import socket; socket.socket().bind(('', 0))")
    assert wide == {ipaddress.ip_address("0.0.0.0")}  # so the trace would show it
    notebook = "import ray, sim; sim.run(sim.load('flocking', {'episodes': 1, 'engine.actors': 2}))"
    found = addresses(tmp_path, sys.executable, "-c", notebook)
    assert found
    assert [address for address in found if not address.is_loopback] == []


def test_nothing_is_left_and_the_users_modules_do_not_shadow_ours(tmp_path, environment):
    for name in ("sim", "agents", "gnn", "scenarios"):
        (tmp_path / f"{name}.py").write_text("raise ImportError('the wrong module')")
    before = set(Path("/tmp").glob("ray*"))
    subprocess.run([*GNN_SIM, *SMALL], cwd=tmp_path, env=environment, check=True, timeout=200)
    assert (tmp_path / "out" / "summary.json").exists()
    assert marked(environment) == []
    assert not (tmp_path / "home" / ".ray").exists()
    assert not [path for path in set(Path("/tmp").glob("ray*")) - before if not _in_use(path) and path.exists()]


def _in_use(folder):
    """By another run on this machine."""
    return any(str(folder) in " ".join(p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"]))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_resumes(tmp_path, environment, stop):
    changes = {
        "controller": "consensus",
        "world.steps": 2000,
        "engine.checkpoint": 100,
        "dtype": "float64",
        "episodes": 1,
    }
    long = [*GNN_SIM, *SMALL, *(f"--set={key}={value}" for key, value in changes.items())]
    heed_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores them
    run = subprocess.Popen(
        long, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True, preexec_fn=heed_interrupts
    )
    deadline = time.monotonic() + 120
    while not list(tmp_path.glob("out/*/checkpoint.safetensors")) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert len(marked(environment)) > 4
    run.send_signal(stop)
    if stop == signal.SIGKILL:
        psutil.wait_procs(marked(environment), timeout=20)
    else:
        assert "error: interrupted; to go on, repeat the command with --resume" in run.communicate(timeout=60)[1]
    assert marked(environment) == []
    assert not (tmp_path / "out" / "summary.json").exists()
    if stop == signal.SIGKILL:
        subprocess.run([*long, "--resume"], cwd=tmp_path, env=environment, check=True, timeout=200)
        undisturbed = sim.run(sim.load("flocking", changes | {"engine": "local"}))
        np.testing.assert_allclose(sim.open_run(tmp_path / "out").steps, undisturbed.steps, rtol=0, atol=1e-9)
