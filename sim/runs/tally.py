"""A run's metrics and counts so far."""

from collections import Counter

import numpy as np
import pandas as pd
import torch

from sim.engines.chunk import COUNTS, Chunk, Table, stacked
from sim.engines.job import Job
from sim.runs.sinks import Sink

TOTALS = ("done", "rounds", "restarts", "busy", "waited")


class Tally(Sink):
    """Keeps the series of one batch of episodes at a time.

    `done` is the part of the run that is. `busy` is the engine's own time, and `waited` the time spent waiting for it.
    """

    def __init__(self, job: Job) -> None:
        self.world, self.episodes = job.world, len(job.episodes)
        self.batch: Table = {}
        self.scores: list[Table] = []
        self.sums: Table = {}
        self.counts = np.zeros((job.world.steps, len(COUNTS)), np.int64)
        self.traffic: Counter[str] = Counter()
        self.rounds = self.restarts = 0
        self.done = self.busy = self.waited = 0.0

    def __call__(self, chunk: Chunk) -> None:
        self.counts[chunk.steps.start : chunk.steps.stop] += chunk.counts
        self.traffic += chunk.traffic
        self.rounds, self.restarts, self.busy = chunk.rounds, self.restarts + chunk.restarts, self.busy + chunk.seconds
        self.done += len(chunk.episodes) * len(chunk.steps) / (self.episodes * self.world.steps)
        shares = [self.world.series(partials) for partials in chunk.partials]
        for name in shares[0]:
            values = np.concatenate([share[name].numpy() for share in shares], 1)
            if name not in self.batch:  # whole, since small arrays kept among large ones would fragment the heap
                self.batch[name] = np.zeros((self.world.steps, *values.shape[1:]), values.dtype)
            self.batch[name][chunk.steps.start : chunk.steps.stop] = values
        if chunk.steps.stop == self.world.steps:
            series, self.batch = self.batch, {}
            scores = self.world.score({name: torch.from_numpy(values) for name, values in series.items()})
            self.scores.append({name: values.numpy() for name, values in scores.items()})
            self.sums = {name: self.sums.get(name, 0) + values.sum(1) for name, values in series.items()}

    def tables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """By episode, and by step."""
        means = {name: total / self.episodes for name, total in self.sums.items()}
        steps = pd.DataFrame(means | dict(zip(COUNTS, self.counts.T, strict=True)))
        return pd.DataFrame(stacked(self.scores)).rename_axis("episode"), steps.rename_axis("step")

    def save(self) -> Table:
        groups = {"batch": self.batch, "scores": stacked(self.scores), "sums": self.sums}
        groups["traffic"] = {name: np.array(count) for name, count in self.traffic.items()}
        saved = {f"{group}.{name}": column for group, table in groups.items() for name, column in table.items()}
        return saved | {name: np.array(getattr(self, name)) for name in TOTALS} | {"counts": self.counts}

    def restore(self, saved: Table) -> None:
        def group(prefix: str) -> Table:
            return {key.removeprefix(prefix): column for key, column in saved.items() if key.startswith(prefix)}

        self.batch, self.scores, self.sums = group("batch."), [group("scores.")], group("sums.")
        self.counts, self.traffic = saved["counts"], Counter({name: int(n) for name, n in group("traffic.").items()})
        vars(self).update({name: saved[name].item() for name in TOTALS})
