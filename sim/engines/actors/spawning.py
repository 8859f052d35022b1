"""Starts actors that run our classes, and the user's."""

import re
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import psutil

from sim import own_modules
from sim.errors import InputError

END_SECONDS = 10.0
# PyTorch Geometric writes methods of its layers into temporary modules, which an actor cannot import.
GENERATED_BY_PYG = re.compile(r".+_(propagate|edge_updater)|torch_geometric\.nn\.sequential_Sequential_\w+")


class Actor:
    """Stands for an actor that holds one worker. The worker is made when its first method is called."""

    def __init__(self, handle: Any) -> None:
        self.handle = handle
        self.pid = handle.pid.remote()
        self.found_process: psutil.Process | None = None

    def call(self, method: str, *arguments: Any) -> Any:
        """Calls a method of the worker without waiting, and gives Ray's reference to the result."""
        return self.handle.call.remote(method, *arguments)

    def process(self) -> psutil.Process | None:
        """Gives the process of an actor on this machine, or None if it has not started or was never seen alive."""
        import ray

        if self.found_process is None and ray.wait([self.pid], timeout=0)[0]:
            with suppress(ray.exceptions.RayError, psutil.Error):
                self.found_process = psutil.Process(ray.get(self.pid))
        return self.found_process


def spawn(worker_class: type | str, count: int, cleanup: ExitStack, anywhere: bool = False) -> list[Actor]:
    """Starts actors that each hold one instance of `worker_class`, which may be named as 'module:Class'.

    They start on this machine, or with `anywhere` spread over the cluster. They are killed when `cleanup` closes.
    """
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    class ActorProcess:
        """Is defined here so that it travels by value, and can mend the path before it imports anything of ours.

        Ray puts the working folder first, where a user's own sim.py or agents.py would shadow our packages.
        """

        def __init__(self, path: list[str], class_name: str, sources: bytes) -> None:
            import gc
            import os
            import sys

            sys.path[:] = [
                *path,
                *(entry for entry in sys.path if "-packages" in entry or entry.startswith(sys.base_prefix)),
            ]
            os.environ.setdefault("OMP_NUM_THREADS", "1")
            gc.set_threshold(*gc.get_threshold()[:2], 100)  # full collections would add half a second to the imports
            self.class_name = class_name
            self.sources = sources
            self.worker = None

        def pid(self) -> int:
            import os

            return os.getpid()

        def call(self, method: str, *arguments: Any) -> Any:
            import pkgutil

            if self.worker is None:  # the imports take seconds, in which the driver should already know the process
                pkgutil.resolve_name("sim.own_modules:install_sources")(self.sources)
                self.worker = pkgutil.resolve_name(self.class_name)()
            return getattr(self.worker, method)(*arguments)

    nodes = [node["NodeID"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    places = nodes if anywhere and nodes else [ray.get_runtime_context().get_node_id()]
    remote = ray.remote(num_cpus=0)(ActorProcess)
    name = worker_class if isinstance(worker_class, str) else f"{worker_class.__module__}:{worker_class.__name__}"
    arguments = import_path(), name, own_modules.pack_sources()
    actors: list[Actor] = []
    cleanup.callback(kill, actors, are_local=not anywhere)
    for number in range(count):
        place = NodeAffinitySchedulingStrategy(places[number * len(places) // count], soft=False)
        actors.append(Actor(remote.options(scheduling_strategy=place).remote(*arguments)))
    return list(actors)


def kill(actors: Sequence[Actor], are_local: bool = True) -> None:
    """Kills actors. Waits until they have ended, since only then is their memory free for the next."""
    import ray

    processes = [process for actor in actors if are_local and (process := actor.process())]
    for actor in actors:
        ray.kill(actor.handle)
    if not are_local:
        _await_reports_of_death(actors)
    for process in processes:
        with suppress(psutil.Error):
            if process.status() == psutil.STATUS_STOPPED:  # Ray only asks a process to end, and this one cannot hear
                process.kill()
    _, survivors = psutil.wait_procs(processes, timeout=END_SECONDS)
    for process in survivors:
        with suppress(psutil.Error):
            process.kill()


def _await_reports_of_death(actors: Sequence[Actor]) -> None:
    """Waits until calls to each actor fail, so that the driver does not leave Ray while those reports are under way."""
    import ray

    deadline = time.monotonic() + END_SECONDS
    for actor in actors:
        with suppress(ray.exceptions.RayError):
            while (left := deadline - time.monotonic()) > 0:
                ray.get(actor.handle.pid.remote(), timeout=left)


def import_path() -> list[str]:
    """Gives `sys.path` for another process, which may have a working folder of its own.

    An entry that names no file stays as it is, since an editable install marks its import hook with one.
    """
    return [str(Path(entry).absolute()) if Path(entry).exists() else entry for entry in sys.path]


def pickled(value: Any) -> bytes:
    """Gives a value's bytes for `pickle.loads` in an actor, with any classes from a script or a notebook."""
    import ray

    for name, module in list(sys.modules.items()):
        if "torch_geometric" in sys.modules and GENERATED_BY_PYG.fullmatch(name):
            ray.cloudpickle.register_pickle_by_value(module)
    try:
        data: bytes = ray.cloudpickle.dumps(value)
    except Exception as error:
        raise InputError(
            f"your own code holds or uses something that cannot be sent to an actor ({error}); "
            "make that inside the method that needs it, or set engine: local"
        ) from error
    return data
