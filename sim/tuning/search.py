"""Searches for the settings of a controller that give the lowest objective."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from cmaes import CMA

from sim.draws import VALIDATION
from sim.scenario.studies import TuneSpec
from sim.trials.runner import TrialRunner
from sim.trials.trial import DEVIATION, Trial
from sim.tuning.space import KeyRange

RUNS_PER_KEY = 40

Settings = dict[str, float]


def as_changes(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Gives keys of the controller as `sim.load` takes them."""
    return {f"controller.{name}": value for name, value in settings.items()}


class Tuner:
    """Lowers the objective with CMA-ES, which needs no gradient and bears noise. All settings meet the same episodes.

    `history` has each setting that was tried, with its objective. The first is empty, and is the controller as given.
    """

    def __init__(self, spec: TuneSpec, space: dict[str, KeyRange], runner: TrialRunner) -> None:
        self.spec = spec
        self.space = space
        self.runner = runner
        self.seeds = [{"seed": seed} for seed in spec.seeds] if spec.seeds else [{}]
        self.history: list[tuple[Settings, float]] = []

    def search(self) -> None:
        """Fills the `history`, until the runs are used up or the search has converged."""
        most = self.spec.runs or RUNS_PER_KEY * len(self.space)
        self.runner.plan(most * len(self.seeds), most * len(self.seeds) * self.spec.episodes)
        self._objectives([{}])
        given = [key_range.place_of(key_range.start) for key_range in self.space.values()]
        start = np.resize(given, max(2, len(given)))  # the library needs two dimensions, so a lone key has a spare
        bounds = np.tile([0.0, 1.0], (len(start), 1))
        optimizer = CMA(start.astype(float), self.spec.spread, bounds, seed=0)
        while len(self.history) < most:
            count = min(optimizer.population_size, most - len(self.history))
            places = [optimizer.ask() for _ in range(count)]
            objectives = self._objectives([self._settings(one) for one in places])
            if count < optimizer.population_size:
                break
            optimizer.tell(list(zip(places, np.minimum(objectives, 1e30).tolist(), strict=True)))
            if optimizer.should_stop():
                break

    def _settings(self, places: np.ndarray) -> Settings:
        pairs = zip(self.space.items(), places.tolist(), strict=False)
        return {name: key_range.value_at(place) for (name, key_range), place in pairs}

    def _objectives(self, candidates: list[Settings]) -> list[float]:
        """Gives the mean objective of each. It is infinite for settings that are refused, or whose run fails."""
        episodes = range(VALIDATION, VALIDATION + self.spec.episodes)
        deviation = DEVIATION in self.spec.objective
        changes = [as_changes(settings) | seed for settings in candidates for seed in self.seeds]
        results = self.runner.run([Trial(episodes, one, deviation) for one in changes], may_be_invalid=True)
        weights = self.spec.objective.items()
        each = [math.nan if one is None else sum(w * np.mean(one[name]) for name, w in weights) for one in results]
        means = np.reshape(each, (len(candidates), -1)).mean(1)
        objectives: list[float] = np.where(np.isfinite(means), means, math.inf).tolist()
        self.history += zip(candidates, objectives, strict=True)
        return objectives
