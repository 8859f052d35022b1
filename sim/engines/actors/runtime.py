"""A Ray of our own, which binds and dials loopback only, reports to nobody and leaves nothing behind."""

import ipaddress
import logging
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from unittest.mock import patch

import psutil

from sim.engines.actors import watchdog
from sim.errors import RunError
from sim.machine import cores, free_memory

ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on every system, this is what keeps Ray on loopback
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or under `uv run` Ray uploads the working folder
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    # Without a token of its own Ray makes one, and leaves it in the user's home.
    "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32),
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
DISCRETION = ("RAY_USAGE_STATS_ENABLED", "RAY_ENABLE_UV_RUN_RUNTIME_ENV")
OBJECT_STORE_BYTES = 2**30
LONGEST_FOLDER = 24  # Ray keeps sockets below its folder, and a socket's whole path must fit in about 100 bytes


def take_turns() -> None:
    """For a process that shares its core: a thread that it wakes from now on waits until the waker is done."""
    with suppress(AttributeError, OSError):  # only Linux has this, and a sandbox may refuse it
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


@contextmanager
def local_ray() -> Iterator[None]:
    """Start Ray, and stop it on leaving. If this process already runs one, it is used as it is and left running."""
    with patch.dict(os.environ, ENVIRONMENT):
        import ray
    if ray.is_initialized():
        yield
        return
    parent = None if len(tempfile.gettempdir()) <= LONGEST_FOLDER else "/tmp"
    folder, on_terminate = tempfile.mkdtemp(prefix="ray-", dir=parent), signal.getsignal(signal.SIGTERM)
    command = [sys.executable, "-P", watchdog.__file__, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True, start_new_session=True) as watcher:
        try:
            _start(folder)
            _hand_over(folder, watcher)
            if callable(on_terminate) and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_terminate)  # Ray replaces it with one that prints a stack
            yield
        finally:
            # Ray's own shutdown leaves its workers to notice, and does nothing after a start that was interrupted.
            _hand_over(folder, watcher)
            ray.shutdown()
            watcher.communicate()


@contextmanager
def cluster_ray(address: str) -> Iterator[None]:
    """Join a running cluster, and leave it running."""
    with patch.dict(os.environ, {name: ENVIRONMENT[name] for name in DISCRETION}):
        import ray
        from ray._private import ray_constants

        joined = not ray.is_initialized()
        if joined:
            try:
                # Ray may have been imported for a local run, and would then take its own address for loopback.
                with patch.object(ray_constants, "ENABLE_RAY_CLUSTER", True):
                    ray.init(address=address, logging_level=logging.ERROR)
            except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
                raise RunError(f"cannot join the Ray cluster at {address}: {error}") from None
    try:
        yield
    finally:
        if joined:
            ray.shutdown()


def _start(folder: str) -> None:
    import ray
    from ray._private import node, ray_constants, services

    with (
        patch.dict(os.environ, ENVIRONMENT),
        # Ray reads these two when it is imported, which may have been before we could set them.
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False, create=True),
        # With the dashboard and usage statistics off, this process still asks cloud metadata addresses who it is.
        # Ray has no switch for it.
        patch.object(node.Node, "start_api_server"),
        patch.object(node.Node, "start_monitor"),  # the autoscaler
    ):
        if not ipaddress.ip_address(address := services.get_node_ip_address()).is_loopback:
            raise RunError(f"Ray {ray.__version__} would listen on {address}, not on loopback, so it was not started")
        ray.init(
            address="local",
            num_cpus=cores(),
            num_gpus=0,
            resources={"TPU": 0},  # looking for one can dial a metadata address
            object_store_memory=min(OBJECT_STORE_BYTES, max(2**27, free_memory() // 8)),
            include_dashboard=False,
            logging_level=logging.ERROR,
            _temp_dir=folder,
        )


def _hand_over(folder: str, watcher: subprocess.Popen[str]) -> None:
    """Tell the watchdog which processes belong to the Ray in this folder."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.pid != watcher.pid and any(folder in argument for argument in child.cmdline()):
                for process in (child, *child.children(recursive=True)):
                    print(process.pid, file=watcher.stdin, flush=True)
