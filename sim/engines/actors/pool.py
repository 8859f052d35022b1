"""Workers on Ray actors."""

import gc
import pickle
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch

from sim.engines.actors.head_start import actors_for
from sim.engines.actors.runtime import cluster_ray, is_connected_elsewhere, local_ray, take_turns
from sim.engines.actors.second_driver import in_second_driver
from sim.engines.actors.sockets import HAS_SOCKET_FILES, Keys, SocketTransport
from sim.engines.actors.spawning import pickled
from sim.engines.checkpoint import Checkpoint
from sim.engines.chunks import Chunk
from sim.engines.job import Job
from sim.engines.workers import Worker, WorkerDiedError, WorkerPool, supervised, warm_up
from sim.errors import RunError, SimError
from sim.machine import cores

START_SECONDS = 600.0
SPIN_SECONDS = 0.002  # where each actor has a core to itself


@contextmanager
def on_ray(job: Job, checkpoint: Checkpoint) -> Iterator[Generator[Chunk]]:
    """Runs the job on the cluster at `engine.address`, or else on this machine."""
    address = job.engine.address
    if address is None:
        with local_ray() as folder, supervised(job, checkpoint, partial(ActorPool, folder=folder)) as chunks:
            yield chunks
    elif is_connected_elsewhere(address):
        with in_second_driver(on_ray, job, checkpoint) as chunks:
            yield chunks
    else:
        with cluster_ray(address), supervised(job, checkpoint, ActorPool) as chunks:
            yield chunks


class ActorWorker(Worker):
    transport: SocketTransport

    def load(self) -> None:
        """Does nothing. An actor imports its libraries at the first call, and this lets it do so early."""

    def open(self, job: bytes, block: int, keys: Keys, folder: Path | None) -> str:
        """Takes the driver's job, and gives the address at which this actor listens. See `ActorPool` for `folder`."""
        import ray

        torch.set_num_threads(1)
        self.job = pickle.loads(job)
        shares_a_core = self.job.blocks > cores()
        if shares_a_core:
            take_turns()
        if folder is None:
            place: Path | str = ray.util.get_node_ip_address()
        else:
            place = folder if HAS_SOCKET_FILES else "127.0.0.1"
        spin = 0 if shares_a_core else SPIN_SECONDS
        self.transport = SocketTransport(block, self.job.blocks, keys, place, spin=spin)
        warm_up(self.job)
        gc.freeze()  # spares each collection a walk through all that torch and numba hold
        return self.transport.address

    def meet(self, addresses: list[str]) -> None:
        self.transport.addresses = addresses


class ActorPool(WorkerPool):
    """Gives each block an actor. The actors are killed when `cleanup` closes.

    Actors on this machine keep their sockets in the private `folder`. On a cluster there is none.
    """

    def __init__(self, job: Job, cleanup: ExitStack, folder: Path | None = None) -> None:
        import ray

        super().__init__(job)
        on_cluster = job.engine.address is not None
        self.timeout = max(START_SECONDS, job.engine.timeout)
        stored = ray.put(pickled(job))
        self.actors = actors_for(job.blocks, cleanup, anywhere=on_cluster)
        loaded = self.call_all("load")
        warm_up(job)  # while they import, so that they find the kernels compiled
        self.results(loaded)
        keys = Keys.fresh(curve=on_cluster or not HAS_SOCKET_FILES)
        addresses = self.results([self.call(block, "open", stored, block, keys, folder) for block in self.numbers])
        self.results(self.call_all("meet", addresses))
        self.timeout = job.engine.timeout

    def call(self, number: int, method: str, *arguments: Any) -> Any:
        return self.actors[number].call(method, *arguments)

    def results(self, calls: list[Any]) -> list[Any]:
        import ray

        results = {}
        waiting = calls
        while waiting:
            done, waiting = ray.wait(waiting, timeout=self.timeout)
            if not done:
                silent = ", ".join(str(calls.index(call)) for call in waiting[:10])
                raise RunError(f"no answer from actor {silent} in {self.timeout:g} s; the limit is engine.timeout")
            try:
                results[done[0]] = ray.get(done[0])
            except ray.exceptions.RayTaskError as error:
                if isinstance(error.cause, SimError):
                    raise error.cause from None
                raise RunError(f"actor {calls.index(done[0])} failed: {error}") from None
            except ray.exceptions.RayError as error:
                raise WorkerDiedError(f"actor {calls.index(done[0])} died: {error}") from None
        return [results[call] for call in calls]
