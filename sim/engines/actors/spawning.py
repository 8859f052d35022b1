"""Starts actors that run our classes, and the user's."""

import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import psutil

from sim import own_modules
from sim.errors import InputError

END_SECONDS = 10.0


def spawn(hosted: type, count: int, cleanup: ExitStack, anywhere: bool = False) -> list[Any]:
    """Starts actors that each hold one `hosted`, whose methods are reached through `actor.call.remote(name, ...)`.

    They start on this machine, or with `anywhere` spread over the cluster. They are killed when `cleanup` closes.
    """
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    class Actor:
        """Defined here so that it travels by value, and can mend the path before it imports anything of ours.

        Ray puts the working folder first, where a user's own sim.py or agents.py would shadow our packages.
        """

        def __init__(self, path: list[str], name: str, sources: bytes) -> None:
            import os
            import pkgutil
            import sys

            sys.path[:] = [
                *path,
                *(entry for entry in sys.path if "-packages" in entry or entry.startswith(sys.base_prefix)),
            ]
            os.environ.setdefault("OMP_NUM_THREADS", "1")
            pkgutil.resolve_name("sim.own_modules:install_sources")(sources)
            self.hosted = pkgutil.resolve_name(name)()

        def pid(self) -> int:
            import os

            return os.getpid()

        def call(self, method: str, *arguments: Any) -> Any:
            return getattr(self.hosted, method)(*arguments)

    nodes = [node["NodeID"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    places = nodes if anywhere and nodes else [ray.get_runtime_context().get_node_id()]
    remote = ray.remote(num_cpus=0)(Actor)
    path = [str(Path(entry).absolute()) for entry in sys.path]  # an actor has a working folder of its own
    sources = own_modules.pack_sources()
    actors = []
    pids: list[Any] = []
    if not anywhere:
        cleanup.callback(_await_ends, pids)
    for number in range(count):
        place = NodeAffinitySchedulingStrategy(places[number * len(places) // count], soft=False)
        options = remote.options(scheduling_strategy=place)
        actors.append(options.remote(path, f"{hosted.__module__}:{hosted.__name__}", sources))
        pids.append(actors[-1].pid.remote())
        cleanup.callback(ray.kill, actors[-1])
    return actors


def _await_ends(pids: list[Any]) -> None:
    """Waits until the killed actors' processes have ended, since only then is their memory free for the next."""
    import ray

    processes = []
    started = ray.wait(pids, num_returns=len(pids), timeout=0)[0] if pids else []
    for pid in started:
        with suppress(ray.exceptions.RayError, psutil.Error):
            processes.append(psutil.Process(ray.get(pid)))
    psutil.wait_procs(processes, timeout=END_SECONDS)


def pickled(value: Any) -> bytes:
    """Gives a value's bytes for `pickle.loads` in an actor, with any classes from a script or a notebook."""
    import ray

    try:
        data: bytes = ray.cloudpickle.dumps(value)
    except Exception as error:
        raise InputError(
            f"your own code holds or uses something that cannot be sent to an actor ({error}); "
            "make that inside the method that needs it, or set engine: local"
        ) from error
    return data
