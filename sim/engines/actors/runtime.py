"""Starts a Ray of our own or joins a cluster, and leaves this process as it was found.

Our own Ray binds and dials loopback only, reports to nobody and leaves no file behind.
"""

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
from pathlib import Path
from unittest.mock import patch

import psutil

from sim.engines.actors import watchdog
from sim.errors import RunError
from sim.machine import cores, free_memory

NO_UPLOADS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or under `uv run` Ray uploads the working folder
}
LOCAL_ENVIRONMENT = NO_UPLOADS | {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on every system, this is what keeps Ray on loopback
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # By default glibc hands a step's large arrays back to the system, and the next step pays for each page again.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}
SET_BY_RAY = ("PYTHONBREAKPOINT", "RAY_CLIENT_MODE")  # the variables that connecting to Ray leaves behind
OBJECT_STORE_BYTES = 2**30
LONGEST_FOLDER = 24  # sockets lie below the temporary folder, and a socket's whole path must fit in about 100 bytes


def take_turns() -> None:
    """Tells Linux that this process shares its core, so that a thread that it wakes waits until the waker is done."""
    with suppress(AttributeError, OSError):  # only Linux has this, and a sandbox may refuse it
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


@contextmanager
def local_ray() -> Iterator[Path]:
    """Starts Ray, and stops it on leaving. If this process already runs one, that is used and left running.

    Gives a temporary folder that only this user can enter. It is removed even if this process is killed.
    """
    with _process_restored(), _watched_folder() as (folder, watcher):
        import ray

        if ray.is_initialized():
            with _failures_named("the Ray that this process runs"):
                yield folder
            return
        try:
            with _failures_named("the local Ray"):
                with _termination_restored():
                    _start(folder)
                _report_processes(folder, watcher)
                yield folder
        finally:
            # Ray's own shutdown leaves its workers to notice, and does nothing after a start that was interrupted.
            _report_processes(folder, watcher)
            _disconnect()


@contextmanager
def cluster_ray(address: str) -> Iterator[None]:
    """Joins a running cluster, and leaves it running. This process must be connected to that cluster or to none."""
    with _process_restored(), _failures_named(f"the Ray cluster at {address}"):
        import ray

        if ray.is_initialized():
            yield
            return
        try:
            with _termination_restored():
                _join(address)
            yield
        finally:
            _disconnect()


def is_connected_elsewhere(address: str) -> bool:
    """Says whether this process is connected to a Ray that is not known to be the one at this address."""
    ray = sys.modules.get("ray")
    if ray is None or not ray.is_initialized() or address == "auto":
        return False
    return bool(ray.get_runtime_context().gcs_address != address)


def _start(folder: Path) -> None:
    import ray
    from ray._private import node, ray_constants, services

    with (
        # Without a token Ray makes one, and leaves it in the user's home.
        patch.dict(os.environ, LOCAL_ENVIRONMENT, RAY_AUTH_TOKEN=secrets.token_hex(32)),
        # Ray read these two from the environment when it was imported.
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        # With the dashboard and usage statistics off, this process still asks cloud metadata addresses who it is.
        # Ray has no switch for it.
        patch.object(node.Node, "start_api_server"),
        patch.object(node.Node, "start_monitor"),  # the autoscaler
    ):
        _forget_credentials()
        if not ipaddress.ip_address(address := services.get_node_ip_address()).is_loopback:
            raise RunError(f"Ray {ray.__version__} would listen on {address}, not on loopback, so it was not started")
        try:
            ray.init(
                address="local",
                num_cpus=cores(),
                num_gpus=0,
                resources={"TPU": 0},  # looking for one can dial a metadata address
                object_store_memory=min(OBJECT_STORE_BYTES, max(2**27, free_memory() // 8)),
                include_dashboard=False,
                logging_level=logging.ERROR,
                _temp_dir=str(folder),
            )
        except Exception as error:  # Ray raises a plain Exception when one of its processes does not come up
            raise RunError(f"Ray could not be started: {error}") from error


def _join(address: str) -> None:
    import ray
    from ray._private import ray_constants

    with (
        patch.dict(os.environ, NO_UPLOADS),
        patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", True),  # or Windows and macOS take loopback for their address
    ):
        try:
            _forget_credentials()
            ray.init(address=address, logging_level=logging.ERROR)
        except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            reason = error.__cause__ or error  # older Rays say only in the cause that the token is wrong
            raise RunError(f"cannot join the Ray cluster at {address}: {reason}") from None


def _disconnect() -> None:
    import ray

    with _termination_restored():
        ray.shutdown()
    _forget_credentials()


def _forget_credentials() -> None:
    """Makes Ray read its token and its settings anew. It would keep the first ones for the life of the process."""
    from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]

    Config.initialize(b"")
    AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def _failures_named(which: str) -> Iterator[None]:
    """Says that Ray failed, where it did. Some of its errors are OSErrors, and would pass for those of the disk."""
    import ray

    try:
        yield
    except (ray.exceptions.RayError, ConnectionError) as error:
        raise RunError(f"{which} failed: {error}") from error


@contextmanager
def _termination_restored() -> Iterator[None]:
    """Puts the handler of SIGTERM back, which Ray replaces both when it connects and when it disconnects."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


@contextmanager
def _process_restored() -> Iterator[None]:
    """Puts back the hook for uncaught exceptions and the environment variables that Ray changes."""
    excepthook = sys.excepthook
    variables = {name: os.environ[name] for name in SET_BY_RAY if name in os.environ}
    try:
        yield
    finally:
        sys.excepthook = excepthook
        for name in SET_BY_RAY:
            os.environ.pop(name, None)
        os.environ.update(variables)


@contextmanager
def _watched_folder() -> Iterator[tuple[Path, subprocess.Popen[str]]]:
    """Gives a private folder, and the watchdog that removes it once this context or this process has ended."""
    is_too_long = os.name == "posix" and len(os.fsencode(tempfile.gettempdir())) > LONGEST_FOLDER
    folder = tempfile.mkdtemp(prefix="ray-", dir="/tmp" if is_too_long else None)
    command = [sys.executable, "-P", watchdog.__file__, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True, start_new_session=True) as watcher:
        try:
            yield Path(folder), watcher
        finally:
            watcher.communicate()


def _report_processes(folder: Path, watcher: subprocess.Popen[str]) -> None:
    """Tells the watchdog which processes belong to the Ray in this folder."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.pid != watcher.pid and any(str(folder) in argument for argument in child.cmdline()):
                for process in (child, *child.children(recursive=True)):
                    print(process.pid, file=watcher.stdin, flush=True)
