"""Starts actors that run our classes, and the user's."""

import sys
from contextlib import ExitStack, suppress
from typing import Any

import psutil

from sim.scenario import own_code

END_SECONDS = 10.0


def spawn(hosted: type, count: int, cleanup: ExitStack, anywhere: bool = False) -> list[Any]:
    """Actors that each hold one `hosted`, whose methods are reached through `actor.call.remote(name, ...)`.

    They start on this machine, or with `anywhere` spread over the cluster. They are killed when `cleanup` closes.
    """
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    class Actor:
        """Defined here so that it travels by value, and can mend the path before it imports anything of ours.

        Ray puts the working folder first, where a user's own sim.py or agents.py would shadow our packages.
        """

        def __init__(self, path: list[str], name: str, sources: dict[str, tuple[str, bytes]]) -> None:
            import os
            import pkgutil
            import sys

            sys.path[:] = [
                *path,
                *(entry for entry in sys.path if "-packages" in entry or entry.startswith(sys.base_prefix)),
            ]
            os.environ.setdefault("OMP_NUM_THREADS", "1")
            for module, source in sources.items():
                pkgutil.resolve_name("sim.scenario.own_code:install")(module, *source)
            self.hosted = pkgutil.resolve_name(name)()

        def pid(self) -> int:
            import os

            return os.getpid()

        def call(self, method: str, *arguments: Any) -> Any:
            return getattr(self.hosted, method)(*arguments)

    nodes = [node["NodeID"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    places = nodes if anywhere and nodes else [ray.get_runtime_context().get_node_id()]
    remote, actors, pids = ray.remote(num_cpus=0)(Actor), [], list[Any]()
    if not anywhere:
        cleanup.callback(_await_ends, pids)
    for number in range(count):
        place = NodeAffinitySchedulingStrategy(places[number * len(places) // count], soft=False)
        options = remote.options(scheduling_strategy=place)
        actors.append(options.remote(sys.path, f"{hosted.__module__}:{hosted.__name__}", own_code.SOURCES))
        pids.append(actors[-1].pid.remote())
        cleanup.callback(ray.kill, actors[-1])
    return actors


def _await_ends(pids: list[Any]) -> None:
    """`ray.kill` only asks. Until the processes have ended, their memory is not free for the next actors."""
    import ray

    processes = []
    for pid in ray.wait(pids, num_returns=len(pids), timeout=0)[0] if pids else ():
        with suppress(ray.exceptions.RayError, psutil.Error):
            processes.append(psutil.Process(ray.get(pid)))
    psutil.wait_procs(processes, timeout=END_SECONDS)


def parcel(value: Any) -> bytes:
    """For `pickle.loads` in an actor. It also carries classes that were defined in a script or a notebook."""
    import ray

    pickled: bytes = ray.cloudpickle.dumps(value)
    return pickled
