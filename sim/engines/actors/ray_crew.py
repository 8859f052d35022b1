"""Blocks on Ray actors."""

import gc
import pickle
from contextlib import ExitStack
from typing import Any

import torch

from sim.engines.actors.runtime import cores, take_turns
from sim.engines.actors.sockets import Keys, SocketWire
from sim.engines.actors.spawning import parcel, spawn
from sim.engines.blocks.block import processes, rehearse
from sim.engines.blocks.crew import ActorDiedError, Crew, Host
from sim.engines.job import Job
from sim.errors import RunError, SimError

START_SECONDS = 600.0
SPIN_SECONDS = 0.002  # where each actor has a core to itself


class ActorHost(Host):
    wire: SocketWire

    def open(self, pickled: bytes, block: int, keys: Keys) -> str:
        """Take the driver's job. Returns the address at which this actor listens."""
        import ray

        torch.set_num_threads(1)
        self.job = pickle.loads(pickled)
        host = ray.util.get_node_ip_address() if keys.curve else None
        if crowded := processes(self.job) > cores():
            take_turns()
        self.wire = SocketWire(block, self.job.blocks, keys, host, 0 if crowded else SPIN_SECONDS)
        rehearse(self.job)
        gc.freeze()  # spares each collection a walk through all that torch and numba hold
        return self.wire.address

    def meet(self, addresses: list[str]) -> None:
        self.wire.addresses = addresses


class RayCrew(Crew):
    """The actors are killed when `cleanup` closes."""

    def __init__(self, job: Job, cleanup: ExitStack) -> None:
        import ray

        super().__init__(job)
        on_cluster, self.seconds = job.engine.address is not None, max(START_SECONDS, job.engine.timeout)
        self.actors = spawn(ActorHost, len(self.blocks), cleanup, anywhere=on_cluster)
        rehearse(job)  # while they import, so that they find the kernels compiled
        pickled, keys = ray.put(parcel(job)), Keys.fresh(on_cluster)
        addresses = self.results([self.call(block, "open", pickled, block, keys) for block in self.blocks])
        self.results(self.ask_all("meet", addresses))
        self.seconds = job.engine.timeout

    def call(self, block: int, method: str, *arguments: Any) -> Any:
        return self.actors[block].call.remote(method, *arguments)

    def results(self, calls: list[Any]) -> list[Any]:
        import ray

        results, waiting = {}, calls
        while waiting:
            done, waiting = ray.wait(waiting, timeout=self.seconds)
            if not done:
                silent = ", ".join(str(calls.index(call)) for call in waiting[:10])
                raise RunError(f"no answer from actor {silent} in {self.seconds:g} s; the limit is engine.timeout")
            try:
                results[done[0]] = ray.get(done[0])
            except ray.exceptions.RayTaskError as error:
                if isinstance(error.cause, SimError):
                    raise error.cause from None
                raise RunError(f"actor {calls.index(done[0])} failed: {error}") from None
            except ray.exceptions.RayError as error:
                raise ActorDiedError(f"actor {calls.index(done[0])} died: {error}") from None
        return [results[call] for call in calls]
