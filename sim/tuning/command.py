"""Carries out the command `tune`: a search on validation episodes, and then a run with the best settings as a test."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from cmaes import CMA

from sim.draws import VALIDATION
from sim.errors import RunError
from sim.progress import Progress
from sim.runs.checkpoint import CheckpointFile
from sim.runs.execute import execute
from sim.runs.fingerprint import fingerprint
from sim.runs.folder import CHECKPOINT, Destination, clear_but_checkpoint, staged
from sim.runs.references import REFERENCES, write_references
from sim.runs.running import run_files, whole_in_this_process, write_run
from sim.runs.summary import write_summary
from sim.scenario.build import build
from sim.scenario.loading import load
from sim.scenario.schema import Scenario, blamed
from sim.scenario.studies import TuneSpec
from sim.trials.runner import TrialRunner
from sim.trials.trial import DEVIATION, Trial
from sim.tuning.space import KeyRange, search_space

RUNS_PER_KEY = 40

Settings = dict[str, float]


def tune_scenario(scenario: Scenario, destination: Destination, progress: Progress) -> None:
    spec = scenario.tune or TuneSpec()
    own = whole_in_this_process(scenario)
    job = build(own)
    with blamed(scenario, "tune.keys"):
        space = search_space(scenario, job, spec)
    writes = ["tuning.csv", REFERENCES, *run_files(own, job, compare=False, with_expert=False)]
    with staged(destination, writes, scenario.files(), resumes=True) as folder:
        checkpoint = CheckpointFile(
            folder / CHECKPOINT, f"tune {fingerprint(scenario, 'engine', 'output', 'episodes')}"
        )
        with TrialRunner(_outside_training(scenario), progress, checkpoint) as runner:
            clear_but_checkpoint(folder)
            runner.warm_up({f"tune.objective.{name}": name for name in spec.objective})
            tuner = Tuner(spec, space, runner)
            tuner.search()
            runner.save()
        best, least = min(tuner.history, key=lambda row: row[1])
        if not math.isfinite(least):
            raise RunError(f"no settings gave a finite objective: {runner.summary()['first_failure']}")
        table = pd.DataFrame([settings | {"objective": objective} for settings, objective in tuner.history])
        table.rename_axis("trial").to_csv(folder / "tuning.csv")

        test = load(own, as_changes(best))
        summary = write_run(
            folder, test, build(test, job.world), progress, compare=False, with_expert=False, brief=destination.brief
        )
        before = tuner.history[0][1]
        if best and math.isfinite(before):
            with suppress(RunError):  # the untuned controller may fail in the test, which must not cost the tuning
                write_references(folder, {"untuned": execute(job, progress=progress, task="untuned")})
        found = {
            "best": best,
            "weights": spec.objective,
            "objective": least,
            "untuned": before if math.isfinite(before) else None,
        }
        at_edge = [name for name, value in best.items() if value != 0 and value in (space[name].low, space[name].high)]
        write_summary(folder, summary | {"command": "tune", "tune": found | {"at_edge": at_edge} | runner.summary()})


def _outside_training(scenario: Scenario) -> Scenario:
    """Switches off the changes that training makes to validation episodes, since the test will not have them."""
    return load(scenario, {f"world.{key}": value for key, value in scenario.world.outside_training.items()})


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
        most = self.spec.runs or RUNS_PER_KEY * len(self.space)
        self.runner.plan(most * len(self.seeds), most * len(self.seeds) * self.spec.episodes)
        self._objectives([{}])
        start = np.resize(
            [key_range.place_of(key_range.start) for key_range in self.space.values()], max(2, len(self.space))
        )
        bounds = np.tile([0.0, 1.0], (len(start), 1))  # the library needs two dimensions, so a lone key has a spare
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
