"""Runs the trials that a search asks for, and keeps their results so that the search can resume."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

from sim.errors import InputError, RunError, SimError, suggestion
from sim.progress import PLAN, Progress, quiet
from sim.runs.checkpoint import CheckpointFile
from sim.scenario.schema import Scenario
from sim.trials.pool import Lost, TaskPool
from sim.trials.trial import DEVIATION, Metrics, Trial, TrialExecutor, run_on_actor

SAVE_SECONDS = 5.0
WORTH_RAY = 20.0  # seconds of work; Ray takes a good part of that to start


class TrialRunner(ExitStack):
    """Runs each distinct trial once, so a deterministic search resumes by asking for the same trials again.

    The trials are spread over Ray if the scenario's engine is `ray`, or if it states none and they will take long.

    planned   the most trials that are expected in all
    failures  the reason for which each trial that failed did so, by its name
    """

    def __init__(self, scenario: Scenario, progress: Progress, checkpoint: CheckpointFile | None = None) -> None:
        super().__init__()
        self.scenario = scenario
        self.executor = TrialExecutor(scenario)
        self.progress = progress
        self.checkpoint = checkpoint
        loaded = checkpoint.load() if checkpoint else None
        facts = loaded[1] if loaded else {}
        self.results: dict[str, Metrics] = facts.get("results", {})
        self.failures: dict[str, str] = facts.get("failures", {})
        self.asked: set[str] = set()
        self.planned = 0
        self.saved = time.perf_counter()
        self.episode_seconds = 0.0
        self.uses_ray = False
        self.pool: TaskPool | None = None

    def __enter__(self) -> Self:
        self.push(self._save_if_interrupted)
        return self

    def warm_up(self, metrics: dict[str, str]) -> list[str]:
        """Times an episode, and gives the names of its metrics.

        `metrics` maps keys of the scenario to the metrics that they name. One that the episode lacks is refused.
        """
        trial = Trial(range(1), deviation=DEVIATION in metrics.values())
        started = time.process_time()
        found = self.executor.metrics(trial, quiet)
        if isinstance(found, SimError):
            raise found
        for key, name in metrics.items():
            if name not in found:
                reason = f"there is no metric '{name}'; {suggestion(name, dict.fromkeys([*found, DEVIATION]))}"
                raise InputError(f"{self.scenario.source}: {key}: {reason}")
        self.episode_seconds = time.process_time() - started
        if self.episode_seconds < WORTH_RAY:  # that also built the scenario and loaded the kernels, so time it again
            episodes = range(min(4, self.executor.job.batch_size))
            started = time.process_time()
            self.executor.metrics(Trial(episodes, deviation=trial.deviation), quiet)
            self.episode_seconds = (time.process_time() - started) / len(episodes)
        return list(found)

    def plan(self, trials: int, episodes: int) -> None:
        """Announces the most trials that the work needs, and the `episodes` that they have together."""
        engine = self.scenario.engine
        is_long = "kind" not in engine.model_fields_set and episodes * self.episode_seconds > WORTH_RAY
        self.uses_ray = trials > 1 and (engine.kind == "ray" or is_long)
        self.planned = trials
        self.progress(f"{PLAN}{trials:,} runs, of {episodes:,} episodes in all", 0)

    def run(self, trials: Sequence[Trial], may_be_invalid: bool = False) -> list[Metrics | None]:
        """Gives each trial's metrics, or None if it failed. By default, one that is no valid scenario is an error."""
        missing = list({one.name: one for one in trials if not self._is_known(one)}.values())
        self.asked |= {one.name for one in trials if self._is_known(one)}
        for place, result in self._results(missing):
            name = missing[place].name
            if isinstance(result, InputError) and not may_be_invalid:
                raise result
            if isinstance(result, Lost):
                raise RunError(f"a run was lost: {result.reason}")
            if isinstance(result, SimError):
                self.failures[name] = str(result)
            else:
                self.results[name] = result
            self.asked.add(name)
            done = len(self.asked)
            self.progress(f"run {done:,} of at most {self.planned:,}", min(1, done / max(1, self.planned)))
            if time.perf_counter() > self.saved + SAVE_SECONDS:
                self.save()
        return [self.results.get(one.name) for one in trials]

    def required(self, trial: Trial) -> Metrics:
        """Gives the metrics of a trial that must not fail."""
        (metrics,) = self.run([trial])
        if metrics is None:
            raise RunError(self.failures[trial.name])
        return metrics

    def summary(self) -> dict[str, Any]:
        """Gives the number of `runs`, how many of them `failed`, and the reason for the first that did."""
        reasons = [reason for name, reason in self.failures.items() if name in self.asked]
        return {"runs": len(self.asked), "failed": len(reasons), "first_failure": reasons[0] if reasons else None}

    def save(self) -> None:
        """Writes the results so far to the checkpoint, if there is one."""
        if self.checkpoint is not None:
            self.checkpoint.save({}, {"results": self.results, "failures": self.failures})
        self.saved = time.perf_counter()

    def _is_known(self, trial: Trial) -> bool:
        return trial.name in self.results or trial.name in self.failures

    def _results(self, trials: list[Trial]) -> Iterator[tuple[int, Metrics | SimError | Lost]]:
        if not trials or not self.uses_ray:
            return enumerate(self.executor.metrics(trial, quiet) for trial in trials)
        self.pool = self.pool or TaskPool(self.scenario.engine, self.planned, self)
        return self.pool.results([partial(run_on_actor, self.scenario, str(id(self)), trial) for trial in trials])

    def _save_if_interrupted(self, kind: type[BaseException] | None, *_: Any) -> None:
        if kind is not None and not issubclass(kind, InputError) and self.results:
            self.save()
