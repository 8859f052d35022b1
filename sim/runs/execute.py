"""Runs a job on its engine, and reduces its chunks to metrics."""

import time
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import pandas as pd
import torch

from sim.engines.actors.pool import on_ray
from sim.engines.central import on_central
from sim.engines.checkpoint import Checkpoint
from sim.engines.chunks import Chunk
from sim.engines.job import Job
from sim.engines.local import on_local
from sim.progress import Progress, quiet
from sim.runs.accumulator import Accumulator
from sim.runs.checkpoint import CheckpointFile
from sim.runs.sinks import Sink

SAVE_SECONDS = 5.0  # between batches of episodes, which can be very short, a checkpoint is written no more often

Engine = Callable[[Job, Checkpoint], AbstractContextManager[Generator[Chunk]]]
"""Entering an engine starts it, iterating over it runs the job from the checkpoint on, and leaving stops it."""

ENGINES: dict[str, Engine] = {"central": on_central, "local": on_local, "ray": on_ray}


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What a run found. `episodes` has each episode's metrics, and `steps` their means and the summed counts."""

    episodes: pd.DataFrame
    steps: pd.DataFrame
    rounds: int
    traffic: Counter[str]
    restarts: int
    startup_s: float
    simulate_s: float

    @property
    def metrics(self) -> dict[str, float]:
        return {str(name): float(mean) for name, mean in self.episodes.mean().items()}


def execute(
    job: Job,
    sinks: Sequence[Sink] = (),
    progress: Progress = quiet,
    *,
    task: str = "simulating",
    checkpoint_file: CheckpointFile | None = None,
) -> Outcome:
    """Runs the job, and gives each of the `sinks` every chunk in order. Their time is not the simulation's.

    With a `checkpoint_file`, the run goes on from that if it exists, and keeps it up to date.
    """
    entered = time.perf_counter()
    totals = Accumulator(job)
    all_sinks = [totals, *sinks]
    checkpoint = Checkpoint() if checkpoint_file is None else _resume(checkpoint_file, all_sinks)
    saves_within_a_batch = all(sink.saves_within_a_batch for sink in sinks)
    progress(task, totals.done)
    with ENGINES[job.engine.kind](job, checkpoint) as chunks, torch.inference_mode():
        started = asked = saved = time.perf_counter()
        for number, chunk in enumerate(chunks, start=checkpoint.chunks + 1):
            totals(chunk)
            totals.waited += time.perf_counter() - asked
            for sink in sinks:
                sink(chunk)
            within = chunk.checkpoint is not None and saves_within_a_batch
            between = chunk.steps.stop == job.world.steps and time.perf_counter() > saved + SAVE_SECONDS
            if checkpoint_file is not None and (within or between):
                _save(checkpoint_file, chunk.checkpoint or Checkpoint(number), all_sinks)
                saved = time.perf_counter()
            progress(task, totals.done)
            asked = time.perf_counter()
    episodes, steps = totals.tables()
    return Outcome(
        episodes=episodes,
        steps=steps,
        rounds=totals.rounds,
        traffic=totals.traffic,
        restarts=totals.restarts,
        startup_s=started - entered,
        simulate_s=max(totals.waited, totals.busy),  # the workers go on while the sinks write
    )


def _save(file: CheckpointFile, checkpoint: Checkpoint, sinks: list[Sink]) -> None:
    """Saves the simulator's state and what the sinks hold, together."""
    held = {str(number): sink.save() for number, sink in enumerate(sinks)}
    file.save(
        checkpoint.tables | held, {"chunks": checkpoint.chunks, "step": checkpoint.step, "round": checkpoint.round}
    )


def _resume(file: CheckpointFile, sinks: list[Sink]) -> Checkpoint:
    found = file.load()
    if found is None:
        return Checkpoint()
    tables, facts = found
    for number, sink in enumerate(sinks):
        sink.restore(tables.pop(str(number), {}))
    return Checkpoint(tables=tables, **facts)
