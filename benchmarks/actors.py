"""What Ray actors gain and cost: on a large flock, on a small one, and against a driver that relays every frame."""

import argparse
import pickle
import queue
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from timing import best_seconds, flock, print_row

import sim
from sim.engines.actors.runtime import local_ray
from sim.engines.actors.spawning import parcel, spawn
from sim.engines.blocks.block import hosted, rehearse
from sim.engines.blocks.placement import partition
from sim.engines.blocks.wire import Frame, Wire
from sim.engines.bookmark import Bookmark
from sim.engines.chunk import COUNTS
from sim.engines.job import Job
from sim.runs.build import build


class Relayed(Wire):
    """Hands each swap's frames to the driver, and waits for those that the driver brings."""

    def __init__(self, block: int, blocks: int) -> None:
        super().__init__(block, blocks)
        self.out: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.into: queue.SimpleQueue[dict[int, Frame]] = queue.SimpleQueue()

    def swap(self, purpose: str, tag: int, outgoing: Mapping[int, Frame], sources: Iterable[int]) -> list[Frame]:
        self.out.put(dict(outgoing))
        frames = self.into.get()
        return [frames[peer] for peer in sources]


class RelayedHost:
    """The same block code, on a thread that stops at each swap."""

    def open(self, pickled: bytes, block: int) -> None:
        torch.set_num_threads(1)
        self.job = pickle.loads(pickled)
        self.wire = Relayed(block, self.job.blocks)
        rehearse(self.job)

    def relay(self, frames: dict[int, Frame] | None) -> Any:
        if frames is None:
            threading.Thread(target=self._run, daemon=True).start()
        else:
            self.wire.into.put(frames)
        return self.wire.out.get()

    def _run(self) -> None:
        chunks = list(hosted(self.job, partition(self.job), self.wire, Bookmark()))
        self.wire.out.put(np.vstack([chunk.counts for chunk in chunks])[:, COUNTS.index("delivered")].sum())


def relayed(job: Job) -> tuple[float, int]:
    """The seconds that it takes, and the messages delivered."""
    import ray
    from actors import RelayedHost  # by a name that an actor can import

    with ExitStack() as cleanup:
        actors = spawn(RelayedHost, job.blocks, cleanup)
        ray.get([actor.call.remote("open", parcel(job), block) for block, actor in enumerate(actors)])
        started, sent = time.perf_counter(), ray.get([actor.call.remote("relay", None) for actor in actors])
        while isinstance(sent[0], dict):
            inboxes = (
                {peer: out[block] for peer, out in enumerate(sent) if block in out} for block in range(job.blocks)
            )
            sent = ray.get([actor.call.remote("relay", inbox) for actor, inbox in zip(actors, inboxes, strict=True)])
        return time.perf_counter() - started, sum(sent)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robots", type=int, default=50, help="for the run with an actor a robot; 0 leaves it out")
    options = parser.parse_args()
    torch.set_num_threads(1)
    with local_ray():
        print_row("Run", "Against", "ms a round", "Against", "Result", header=True)
        for nodes, steps in ((100_000, 200), (50, 2000)):
            one, two = best_seconds(flock(nodes, steps), flock(nodes, steps, {"engine.actors": 2}), repeats=2)
            result = f"{one / two:.2f}x as fast" if one > two else f"{1000 * (two - one) / steps:.2f} ms more"
            print_row(
                f"{nodes:,} robots, 2 actors", "one thread", *(f"{1000 * t / steps:.2f}" for t in (two, one)), result
            )
        if options.robots:
            scenario = flock(options.robots, 100, {"engine.actors": "per-node", "dtype": "float64"})
            job = build(scenario)  # while the memory is free
            summary, (slow, delivered) = sim.run(scenario).summary, relayed(job)
            assert delivered == summary["messages"]["delivered"]
            fast = summary["timing"]["simulate_s"]
            times = (f"{10 * t:.1f}" for t in (fast, slow))
            print_row(
                f"{options.robots} robots, an actor each", "the driver relaying", *times, f"{slow / fast:.1f}x as fast"
            )


if __name__ == "__main__":
    main()
