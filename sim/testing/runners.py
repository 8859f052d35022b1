"""Runs a job so that every state and every fate comes back."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from sim import engines
from sim.engines.blocks.supervisor import supervised
from sim.engines.blocks.threads import ThreadCrew, ThreadWire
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


def on_threads(job: Job, blocks: int, wire_class: type[ThreadWire] = ThreadWire) -> Run:
    """The actors' own code, each with its own copy of the program, on threads: they start at once."""
    with supervised(replace(job, blocks=blocks), Bookmark(), partial(ThreadCrew, wire_class=wire_class)) as chunks:
        return _tables(chunks)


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
