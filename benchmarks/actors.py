"""What Ray actors gain and cost: on a large flock, on a small one, and against a driver that relays every frame."""

import argparse
import gc
import pickle
import queue
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from timing import best_seconds, flock, print_row

import sim
from sim.engines.actors.runtime import local_ray, take_turns
from sim.engines.actors.spawning import pickled, spawn
from sim.engines.checkpoint import Checkpoint
from sim.engines.job import Job
from sim.engines.partition import owners
from sim.engines.workers import Worker, warm_up
from sim.scenario.build import build
from sim.simulator.channel import COUNTS
from sim.simulator.transport import Transport

ROUNDS = 200
REPEATS = 5

Arrays = Sequence[np.ndarray]


class Relayed(Transport):
    """Hands each swap's frames to the driver, and waits for those that the driver brings."""

    def __init__(self, block: int, blocks: int) -> None:
        super().__init__(block, blocks)
        self.out: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.into: queue.SimpleQueue[dict[int, Arrays]] = queue.SimpleQueue()

    def swap(self, purpose: str, tag: int, outgoing: Mapping[int, Arrays], sources: Iterable[int]) -> list[Arrays]:
        self.out.put(dict(outgoing))
        frames = self.into.get()
        return [frames[peer] for peer in sources]

    def all_gather(self, purpose: str, tag: int, array: np.ndarray) -> list[np.ndarray]:
        """In one swap, since each costs a trip to the driver."""
        blocks = range(self.blocks)
        return [frame[0] for frame in self.swap(purpose, tag, dict.fromkeys(blocks, (array,)), blocks)]


class RelayedWorker(Worker):
    """The same block code, on a thread that stops at each swap."""

    transport: Relayed

    def open(self, job: bytes, block: int) -> None:
        torch.set_num_threads(1)
        self.job = pickle.loads(job)
        self.transport = Relayed(block, self.job.blocks)
        warm_up(self.job)
        take_turns()  # as our own actors do
        gc.freeze()

    def relay(self, frames: dict[int, Arrays] | None) -> Any:
        if frames is None:
            threading.Thread(target=self._run, daemon=True).start()
        else:
            self.transport.into.put(frames)
        return self.transport.out.get()

    def _run(self) -> None:
        self.begin(owners(self.job), Checkpoint())
        chunks = list(self.chunks)
        self.transport.out.put(np.vstack([chunk.counts for chunk in chunks])[:, COUNTS.index("delivered")].sum())


def relayed(job: Job) -> tuple[float, int]:
    """The seconds that it takes, and the messages delivered."""
    import ray
    from actors import RelayedWorker  # by a name that an actor can import

    with ExitStack() as cleanup:
        actors = spawn(RelayedWorker, job.blocks, cleanup)
        ray.get([actor.call("open", pickled(job), block) for block, actor in enumerate(actors)])
        started = time.perf_counter()
        sent = ray.get([actor.call("relay", None) for actor in actors])
        while isinstance(sent[0], dict):
            inboxes = (
                {peer: out[block] for peer, out in enumerate(sent) if block in out} for block in range(job.blocks)
            )
            sent = ray.get([actor.call("relay", inbox) for actor, inbox in zip(actors, inboxes, strict=True)])
        return time.perf_counter() - started, sum(sent)


def filter_on_a_ring(nodes: int) -> sim.Scenario:
    """A filter that takes ROUNDS rounds, on a fixed graph where each node hears six others."""
    graph = {"generator": "watts_strogatz_graph", "args": {"n": nodes, "k": 6, "p": 0.1}}
    controller = {"kind": "gnn", "shift": "mean", "layers": [{"taps": [0.01] * (ROUNDS + 1)}]}
    world = {"kind": "signal", "graph": graph}
    links = [{"kind": "loss", "p": 0.1}]
    return sim.load({"world": world, "controller": controller, "links": links})


class Alone:
    def seconds(self, nodes: int, steps: int) -> float:
        torch.set_num_threads(1)
        return best_seconds(flock(nodes, steps), repeats=1)[0]


def large_flock(nodes: int = 100_000, steps: int = 200) -> None:
    """Two flocks of half the size, which exchange nothing, show what the machine's two cores can give."""
    import ray
    from actors import Alone  # by a name that an actor can import

    times = []
    with ExitStack() as cleanup:
        halves = spawn(Alone, 2, cleanup)
        for _ in range(REPEATS):
            apart = max(ray.get([half.call("seconds", nodes // 2, steps) for half in halves]))
            whole = best_seconds(flock(nodes, steps, {"engine.actors": 2}), flock(nodes, steps), repeats=1)
            times.append([apart, *whole])
    apart, two, one = 1000 * np.min(times, axis=0) / steps
    for name, time_ in ((f"{nodes:,} robots, 2 actors", two), (f"2 flocks of {nodes // 2:,} at once", apart)):
        print_row(name, f"{nodes:,} on one thread", f"{time_:.2f}", f"{one:.2f}", f"{one / time_:.2f}x as fast")


def small_flock(nodes: int = 50, steps: int = 2000) -> None:
    seconds = best_seconds(flock(nodes, steps, {"engine.actors": 2}), flock(nodes, steps))
    two, one = 1000 * np.array(seconds) / steps
    print_row(f"{nodes} robots, 2 actors", "one thread", f"{two:.2f}", f"{one:.2f}", f"{two - one:.2f} ms more")


def against_relaying(name: str, scenario: sim.Scenario) -> None:
    scenario = sim.load(scenario, {"engine.actors": "per-node", "dtype": "float64"})
    job = build(scenario)  # while the memory is free
    summary = sim.run(scenario).summary
    slow, delivered = relayed(job)
    assert delivered == summary["messages"]["delivered"]
    fast = summary["timing"]["simulate_s"]
    times = (f"{1000 * t / summary['rounds']:.1f}" for t in (fast, slow))
    print_row(f"{name}, an actor each", "the driver relaying", *times, f"{slow / fast:.1f}x as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=50, help="for the runs with an actor a node; 0 leaves them out")
    nodes = parser.parse_args().nodes
    torch.set_num_threads(1)
    with local_ray():
        print_row("Run", "Against", "ms a round", "Against", "Result", header=True)
        large_flock()
        small_flock()
        if nodes:
            against_relaying(f"{nodes} nodes of a fixed graph", filter_on_a_ring(nodes))
            against_relaying(f"{nodes} robots", flock(nodes, ROUNDS))


if __name__ == "__main__":
    main()
