"""Finds the links or nodes whose joint failure does most harm in closed loop, and scores them on other episodes."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from gnn.search import Failure, FailureSearch, ends_of
from sim.engines.job import Job
from sim.errors import InputError
from sim.graph import linked_pairs
from sim.scenario.studies import WorstSpec
from sim.simulator.step import BlockSimulator
from sim.trials.runner import TrialRunner
from sim.trials.trial import DEVIATION, Trial
from sim.worlds.shapes import projected

RANDOM_FAILURES = 20
LOOKS = 20  # the steps of an episode at which it is noted who is in range


@dataclass(frozen=True)
class SeenLinks:
    """Holds the `pairs` [links, 2] that have a link, how `often` each has, and where the nodes stand at the start."""

    pairs: np.ndarray
    often: np.ndarray
    positions: np.ndarray | None


@dataclass(frozen=True)
class WorstFailure:
    """Holds what a search found.

    parts   [k] node numbers, or [k, 2] for links
    model   the link model that repeats the failure
    scores  the metric in each test episode: `intact`, under the `worst` failure, and as a mean over `random` ones
    """

    parts: np.ndarray
    model: dict[str, Any]
    scores: pd.DataFrame


class FailureStudy:
    """Searches on episodes that follow the scenario's own, and scores on those. A failure lasts the whole episode."""

    def __init__(self, spec: WorstSpec, metric: str, runner: TrialRunner, is_alone: bool = False) -> None:
        """A failure that `is_alone` replaces the scenario's faults. Raises InputError if fewer than k can fail."""
        self.spec = spec
        self.metric = metric
        self.runner = runner
        self.is_alone = is_alone
        job = runner.executor.job
        self.world = job.world
        self.sign = job.world.describe(metric).sign
        self.tested = job.episodes
        self.searched = range(len(job.episodes), len(job.episodes) + spec.episodes)
        self.seen = seen_links(replace(job, episodes=self.searched))
        self.parts = np.arange(job.world.nodes) if spec.links is None else self.seen.pairs
        if spec.k > len(self.parts):
            when = " in range" if spec.links and job.world.motion else ""
            raise InputError(f"{spec.k:,} {spec.of} cannot fail, since there are only {len(self.parts):,}{when}")

    @property
    def needs(self) -> tuple[int, int]:
        """The most trials that it takes, and their episodes together."""
        searching = 1 + min(self.spec.runs, math.comb(len(self.parts), self.spec.k))
        scoring = 2 + RANDOM_FAILURES
        return searching + scoring, searching * len(self.searched) + scoring * len(self.tested)

    def worst(self) -> WorstFailure:
        """Searches for the worst failure, and scores it beside no failure and beside random ones."""
        intact = self._severity(self.runner.required(self._trial((), self.searched))[self.metric])

        def harms(failures: list[Failure]) -> list[float]:
            found = self.runner.run([self._trial(failure, self.searched) for failure in failures])
            return [math.inf if one is None else self._severity(one[self.metric]) - intact for one in found]

        worst = FailureSearch(self._ends(), harms, self.spec.runs).worst(self.spec.k)
        random = np.random.default_rng(0)
        chances = None if self.spec.links is None else self.seen.often / self.seen.often.sum()
        drawn = [
            tuple(random.choice(len(self.parts), self.spec.k, replace=False, p=chances)) for _ in range(RANDOM_FAILURES)
        ]
        results = self.runner.run([self._trial(failure, self.tested) for failure in [(), worst, *drawn]])
        broken = [math.nan] * len(self.tested)
        intact_scores, worst_scores, *others = (broken if one is None else one[self.metric] for one in results)
        scores = pd.DataFrame({"intact": intact_scores, "worst": worst_scores, "random": pd.DataFrame(others).mean()})
        return WorstFailure(self.parts[list(worst)], self._model(worst), scores.rename_axis("episode"))

    def _severity(self, values: list[float]) -> float:
        """Gives a number that is larger for worse. For a norm it is the square, which adds up over distant failures."""
        mean = float(np.mean(values))
        if math.isnan(mean):
            return math.inf
        return mean**2 if self.metric == DEVIATION else self.sign * mean

    def _ends(self) -> sparse.csr_array:
        """Says which nodes each part touches. A node touches itself and its neighbours."""
        of_links = ends_of(self.seen.pairs, self.world.nodes)
        if self.spec.links is not None:
            return of_links
        return sparse.csr_array(of_links.T @ of_links + sparse.eye_array(self.world.nodes))

    def _model(self, failure: Failure) -> dict[str, Any]:
        """Gives the link model that makes these parts fail, as a scenario writes it."""
        labels = self.world.labels
        parts = self.parts[list(failure)].tolist()
        if self.spec.links is None:
            return {"kind": "crash", "nodes": [labels[node] for node in parts]}
        return {"kind": "cut", "links": [[labels[first], labels[second]] for first, second in parts]}

    def _trial(self, failure: Failure, episodes: range) -> Trial:
        """Puts the failure last in the stack, so that the other models draw as they do without it."""
        changes: dict[str, Any] = {"links": []} if self.is_alone else {}
        if failure:
            place = 0 if self.is_alone else len(self.runner.scenario.links)
            changes[f"links.{place}"] = self._model(failure)
        return Trial(episodes, changes, deviation=self.metric == DEVIATION)


@torch.inference_mode()
def seen_links(job: Job) -> SeenLinks:
    """Gives a fixed graph's links. Where nodes move, it runs the job's first batch to see who comes into range."""
    world = job.world
    if world.graph is not None:
        pairs = linked_pairs(world.graph.matrix).T
        return SeenLinks(pairs, np.ones(len(pairs)), world.graph.positions)
    simulator = BlockSimulator(replace(job, episodes=next(job.batches())))
    state = simulator.reset()
    all_positions, _ = simulator.plant.kinematics(state.world, 0).chunk(2, 1)
    positions = projected(all_positions[: world.nodes])
    seen = sparse.csr_array((world.nodes,) * 2)
    for step in range(world.steps):
        state, log = simulator.step(state)
        if step % math.ceil(world.steps / LOOKS) == 0:
            links = log.in_range.links
            _, receiver, sender = links.on_host()
            ends = np.sort([links.receivers.node[receiver], links.senders.node[sender]], axis=0)
            seen += sparse.csr_array((np.ones(len(sender)), ends), shape=seen.shape)
    entries = seen.sorted_indices().tocoo()
    return SeenLinks(np.stack([entries.row, entries.col], 1).astype(np.int64), entries.data, positions)
