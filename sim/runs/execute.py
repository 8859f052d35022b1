"""Runs a job on its engine, and reduces its chunks to metrics."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
import torch

from sim import engines
from sim.engines.bookmark import Bookmark
from sim.engines.chunk import Chunk
from sim.engines.job import Job
from sim.progress import Progress, quiet
from sim.runs.checkpoint import Checkpoint
from sim.runs.sinks import Sink
from sim.runs.tally import Tally

SAVE_SECONDS = 5.0  # between batches of episodes, which can be very short, a checkpoint is written no more often


@dataclass(frozen=True)
class Outcome:
    """`episodes` has each episode's metrics. `steps` has their means over the episodes, and the summed counts."""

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
    task: str = "simulating",
    checkpoint: Checkpoint | None = None,
) -> Outcome:
    """Each of `sinks` is given every chunk, in order. Their time is not the simulation's.

    With a `checkpoint`, the run goes on from it if it exists, and keeps it up to date.
    """
    tally, entered = Tally(job), time.perf_counter()
    keeper = _Keeper(job, [tally, *sinks], checkpoint)
    bookmark = keeper.resume()
    progress(task, tally.done)
    with engines.start(job, bookmark) as chunks, torch.inference_mode():
        started = asked = time.perf_counter()
        for number, chunk in enumerate(chunks, start=bookmark.chunks + 1):
            tally(chunk)
            tally.waited += time.perf_counter() - asked
            for sink in sinks:
                sink(chunk)
            keeper.consider(number, chunk)
            progress(task, tally.done)
            asked = time.perf_counter()
    simulate_s = max(tally.waited, tally.busy)  # actors work on while the sinks do
    return Outcome(*tally.tables(), tally.rounds, tally.traffic, tally.restarts, started - entered, simulate_s)


class _Keeper:
    """Saves the engine's snapshot and what the sinks hold, together."""

    def __init__(self, job: Job, sinks: list[Sink], checkpoint: Checkpoint | None) -> None:
        self.job, self.sinks, self.checkpoint, self.saved = job, sinks, checkpoint, time.monotonic()

    def resume(self) -> Bookmark:
        if self.checkpoint is None or (found := self.checkpoint.load()) is None:
            return Bookmark()
        tables, facts = found
        for number, sink in enumerate(self.sinks):
            sink.restore(tables.pop(str(number), {}))
        return Bookmark(facts["chunks"], facts["rounds"], tables)

    def consider(self, number: int, chunk: Chunk) -> None:
        if self.checkpoint is None:
            return
        within = chunk.snapshot and all(sink.saves_within_a_batch for sink in self.sinks)
        between = chunk.steps.stop == self.job.world.steps and time.monotonic() > self.saved + SAVE_SECONDS
        if within or between:
            held = {str(number): sink.save() for number, sink in enumerate(self.sinks)}
            self.checkpoint.save(chunk.snapshot | held, {"chunks": number, "rounds": chunk.rounds})
            self.saved = time.monotonic()
