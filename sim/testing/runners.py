"""Runs a job so that every state and every fate comes back."""

import threading
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from queue import SimpleQueue

import numpy as np

from sim import engines
from sim.engines.blocks.block import hosted, processes
from sim.engines.blocks.placement import partition
from sim.engines.blocks.wire import Keys, Wire
from sim.engines.bookmark import Bookmark
from sim.engines.chunk import Chunk, Table, stacked
from sim.engines.job import Job
from sim.engines.selection import Selection

Run = tuple[Table, Table]
"""The states and the fates."""


def watched(job: Job) -> Job:
    everything = Selection(range(job.world.steps))
    return replace(job, states=everything, fates=everything)


def on_engine(job: Job, kind: str, actors: int = 1) -> Run:
    with engines.start(replace(job, engine=job.engine.model_copy(update={"kind": kind}), blocks=actors)) as chunks:
        return _tables(chunks)


def on_threads(job: Job, blocks: int, wire_class: type[Wire] = Wire) -> Run:
    """The actors' own code and wires, each with its own copy of the program, on threads: they start at once."""
    job, keys = replace(job, blocks=blocks), Keys.fresh(curve=False)
    owner, wires = partition(job), [wire_class(block, blocks, keys) for block in range(processes(job))]
    parts: dict[int, list[Chunk]] = {}
    endings: SimpleQueue[Exception | None] = SimpleQueue()

    def host(wire: Wire) -> None:
        try:
            parts[wire.block] = list(hosted(replace(job, program=deepcopy(job.program)), owner, wire, Bookmark()))
        except Exception as error:
            endings.put(error)
        else:
            endings.put(None)

    threads = [threading.Thread(target=host, args=(wire,), daemon=True) for wire in wires]
    for wire, thread in zip(wires, threads, strict=True):
        wire.addresses = [peer.address for peer in wires]
        thread.start()
    for _ in threads:
        if failure := endings.get(timeout=job.engine.timeout):
            raise failure  # its neighbours wait on, and end with the process
    for wire in wires:
        wire.close()
    return _tables(map(Chunk.merged, zip(*(parts[wire.block] for wire in wires), strict=True)))


def assert_same_run(found: Run, expected: Run, tolerance: float = 1e-9, what: str = "the runs differ") -> None:
    """Equal fates, and states and actions equal to rounding."""
    for name, column in expected[0].items():
        np.testing.assert_allclose(
            found[0][name], column, rtol=tolerance, atol=tolerance, err_msg=f"{what} in '{name}'"
        )
    ours, theirs = (np.unique(np.array(list(fates.values()), ndmin=2).T, axis=0) for _, fates in (found, expected))
    np.testing.assert_array_equal(ours, theirs, err_msg=f"{what} in the fates of the messages")


def _tables(chunks: Iterable[Chunk]) -> Run:
    done = list(chunks)
    return stacked([chunk.states for chunk in done]), stacked([chunk.fates for chunk in done])
