"""Adds up a run's metrics and counts as its chunks come."""

from collections import Counter

import numpy as np
import pandas as pd
import torch

from sim.columns import Table, stacked
from sim.engines.chunks import Chunk
from sim.engines.job import Job
from sim.errors import RunError, blame_own_code
from sim.runs.sinks import Sink
from sim.simulator.channel import COUNTS
from sim.simulator.plant import described

TOTALS = ("done", "rounds", "restarts", "busy", "waited")


class Accumulator(Sink):
    """Accumulates a run's metrics. It holds the series of only one batch of episodes at a time.

    done    the share of the run that has finished, from 0 to 1
    busy    the seconds that the engine has worked
    waited  the seconds that the driver has waited for it
    """

    def __init__(self, job: Job) -> None:
        self.world = job.world
        self.episodes = len(job.episodes)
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
        self.rounds = chunk.rounds
        self.restarts += chunk.restarts
        self.busy += chunk.seconds
        self.done += len(chunk.episodes) * len(chunk.steps) / (self.episodes * self.world.steps)
        try:
            self._add_series(chunk)
            if chunk.steps.stop == self.world.steps:
                self._score_batch(len(chunk.episodes))
        except Exception as error:
            blame_own_code(error, f"the metrics of {type(self.world).__name__}")

    def episode_metrics(self) -> Table:
        return stacked(self.scores)

    def tables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Gives the metrics of each episode, and then each step's mean metrics and summed counts."""
        means = {name: total / self.episodes for name, total in self.sums.items()}
        steps = pd.DataFrame(means | dict(zip(COUNTS, self.counts.T, strict=True)))
        return pd.DataFrame(self.episode_metrics()).rename_axis("episode"), steps.rename_axis("step")

    def save(self) -> Table:
        groups = {"batch": self.batch, "scores": stacked(self.scores), "sums": self.sums}
        groups["traffic"] = {name: np.array(count) for name, count in self.traffic.items()}
        saved = {f"{group}.{name}": column for group, table in groups.items() for name, column in table.items()}
        return saved | {name: np.array(getattr(self, name)) for name in TOTALS} | {"counts": self.counts}

    def restore(self, saved: Table) -> None:
        def group(prefix: str) -> Table:
            return {key.removeprefix(prefix): column for key, column in saved.items() if key.startswith(prefix)}

        self.batch = group("batch.")
        self.scores = [group("scores.")]
        self.sums = group("sums.")
        self.counts = saved["counts"]
        self.traffic = Counter({name: int(count) for name, count in group("traffic.").items()})
        vars(self).update({name: saved[name].item() for name in TOTALS})

    def _add_series(self, chunk: Chunk) -> None:
        shards = [self.world.series(partials) for partials in chunk.partials]
        for name in shards[0]:
            if name in COUNTS:
                raise RunError(
                    f"{type(self.world).__name__}: a metric cannot be called '{name}', as a count of messages is"
                )
            parts = [shard[name] for shard in shards]
            are_tables = all(
                isinstance(part, torch.Tensor) and part.shape[:-1] == (len(chunk.steps),) for part in parts
            )
            if not are_tables or sum(part.shape[1] for part in parts) != len(chunk.episodes):
                wanted = f"[steps, episodes], here [{len(chunk.steps)}, {len(chunk.episodes)}]"
                raise RunError(
                    f"{type(self.world).__name__}: the metric '{name}' is {described(parts[0])}, not {wanted}"
                )
            values = np.concatenate(parts, 1)
            if name not in self.batch:  # whole, since small arrays kept among large ones would fragment the heap
                self.batch[name] = np.zeros((self.world.steps, len(chunk.episodes)), values.dtype)
            self.batch[name][chunk.steps.start : chunk.steps.stop] = values

    def _score_batch(self, episodes: int) -> None:
        scores = self.world.score({name: torch.from_numpy(values) for name, values in self.batch.items()})
        for name, values in scores.items():
            if not isinstance(values, torch.Tensor) or values.shape != (episodes,):
                reason = f"'{name}' is {described(values)}, and must be [episodes], here [{episodes}]"
                raise RunError(f"{type(self.world).__name__}.score: {reason}")
        self.scores.append({name: values.numpy() for name, values in scores.items()})
        self.sums = {name: self.sums.get(name, 0) + values.sum(1) for name, values in self.batch.items()}
        self.batch = {}
