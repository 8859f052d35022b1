"""Conformance checks for a controller, a world or a link model. Each takes a scenario and raises AssertionError.

They run the scenario in float64, with at most two episodes. Keep its world small.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from sim.api import Source
from sim.columns import Table, stacked, taken
from sim.engines.checkpoint import Checkpoint
from sim.engines.chunks import Chunk
from sim.engines.job import Job, Selection
from sim.engines.local import ThreadPool, ThreadTransport
from sim.engines.workers import supervised
from sim.runs.execute import ENGINES
from sim.runs.locality import breach_of_locality
from sim.scenario.build import build
from sim.scenario.loading import load
from sim.torch_state import own_torch_state

MOST_BLOCKS = 16

Run = tuple[Table, Table]
"""All states of a run with the metrics of their steps, and the fates of all its messages."""


def check_all(scenario: Source, ray: bool = False) -> None:
    """Checks that the scenario is repeatable, local and the same on every engine. `ray` includes real actors."""
    check_repeatable(scenario)
    check_locality(scenario)
    check_engines_agree(scenario, ray)


@own_torch_state()
def check_repeatable(scenario: Source) -> None:
    """Checks that the same seed gives the same run, and that an episode does not depend on those beside it."""
    first, again, alone = (on_engine(_job(scenario, episodes), "local") for episodes in (2, 2, 1))
    assert_same_run(again, first, 0, "two runs with the same seed differ")
    states, fates = (taken(table, table["episode"] == 0) if table else {} for table in first)
    assert_same_run(alone, (states, fates), what="episode 0 depends on the episodes beside it")


@own_torch_state()
def check_engines_agree(scenario: Source, ray: bool = False) -> None:
    """Checks that `central`, `local` and up to 16 separate blocks agree to 1e-9. With `ray`, so must two actors."""
    job = _job(scenario)
    central = on_engine(job, "central")
    blocks = min(MOST_BLOCKS, job.world.nodes)
    assert_same_run(on_engine(job, "local"), central, what="local and central differ")
    assert_same_run(on_threads(job, blocks), central, what=f"{blocks} blocks and one differ")
    if ray:
        assert_same_run(on_engine(job, "ray", min(2, blocks)), central, what="ray and central differ")


@own_torch_state()
def check_locality(scenario: Source) -> None:
    """Checks that a node's action depends on another's readings only through a chain of delivered messages."""
    job = replace(_job(scenario), batch=2)
    if job.global_information:
        raise AssertionError(f"the controller declares global information: {'; '.join(job.global_information)}")
    if breach := breach_of_locality(job):
        raise AssertionError(breach)


def assert_same_run(found: Run, expected: Run, tolerance: float = 1e-9, what: str = "the runs differ") -> None:
    """Checks that each message met the same fate, and that the states and actions are equal within the tolerance."""
    if found[0].keys() != expected[0].keys():
        raise AssertionError(f"{what} in their fields: {list(found[0])} and {list(expected[0])}")
    for name, column in expected[0].items():
        message = f"{what} in '{name}'"
        np.testing.assert_equal(found[0][name].shape, column.shape, message)
        np.testing.assert_allclose(found[0][name], column, rtol=tolerance, atol=tolerance, err_msg=message)
    ours, theirs = (_sorted_rows(fates) for _, fates in (found, expected))
    np.testing.assert_equal(ours.shape, theirs.shape, f"{what} in the number of messages")
    np.testing.assert_array_equal(ours, theirs, err_msg=f"{what} in the fates of the messages")


def watched(job: Job) -> Job:
    """Makes a job bring back every state and every message."""
    everything = Selection(range(job.world.steps))
    return replace(job, states=everything, fates=everything)


def on_engine(job: Job, kind: str, actors: int = 1) -> Run:
    job = replace(job, engine=job.engine.model_copy(update={"kind": kind}), blocks=actors)
    with ENGINES[kind](job, Checkpoint()) as chunks:
        return _tables(job, chunks)


def on_threads(job: Job, blocks: int, transport: type[ThreadTransport] = ThreadTransport) -> Run:
    """Runs the actors' own code on threads, which start at once."""
    with supervised(replace(job, blocks=blocks), Checkpoint(), partial(ThreadPool, transport=transport)) as chunks:
        return _tables(job, chunks)


def _job(scenario: Source, episodes: int = 2) -> Job:
    return watched(build(load(scenario, {"dtype": "float64", "episodes": episodes, "engine": "local", "output": {}})))


def _tables(job: Job, chunks: Iterable[Chunk]) -> Run:
    states, fates = [], []
    for chunk in chunks:
        shards = [job.world.series(partials) for partials in chunk.partials]
        place = chunk.states["step"] - chunk.steps.start, chunk.states["episode"] - chunk.episodes.start
        metrics = {f"metric {name}": np.concatenate([own[name] for own in shards], 1)[place] for name in shards[0]}
        states.append(chunk.states | metrics)
        fates.append(chunk.fates)
    return stacked(states), stacked(fates)


def _sorted_rows(table: Table) -> np.ndarray:
    if not table or not len(table["step"]):
        return np.zeros((0, 0))
    columns = np.array(list(table.values()))
    return columns[:, np.lexsort(columns)].T
