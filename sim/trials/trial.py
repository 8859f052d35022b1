"""One run of a changed scenario, of which only each episode's metrics are kept."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import torch

from sim.engines.checkpoint import Checkpoint
from sim.engines.chunks import run_chunks
from sim.engines.job import Job, Selection
from sim.errors import RunError, SimError
from sim.progress import Progress
from sim.runs.accumulator import Accumulator
from sim.runs.comparison import CentralReplay, on_perfect_links
from sim.scenario.build import build, build_world
from sim.scenario.loading import load
from sim.scenario.schema import Scenario
from sim.simulator.step import BlockSimulator
from sim.torch_state import own_torch_state
from sim.worlds.world import World

DEVIATION = "deviation"
KEPT_WORLDS = 16

Metrics = dict[str, list[float]]
"""Each metric's value in each episode."""


@dataclass(frozen=True)
class Trial:
    """Asks for some `episodes` of the scenario, with `changes` as `sim.load` takes them.

    With `deviation`, the metrics also say how far the actions are from those on the same readings and perfect links.
    """

    episodes: range
    changes: Mapping[str, Any] = field(default_factory=dict)
    deviation: bool = False

    @cached_property
    def name(self) -> str:
        """A digest that is the same for equal trials, under which the result is kept."""
        keys = [self.episodes.start, self.episodes.stop, self.changes, self.deviation]
        return hashlib.sha256(json.dumps(keys).encode()).hexdigest()[:24]


class TrialExecutor:
    """Runs trials of one scenario, and builds its world and its controller only as often as they change."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = load(scenario, {"engine": "local", "output.record": False, "train": None, "sweep": None})
        self.world = lru_cache(KEPT_WORLDS)(self._world)

    @cached_property
    def job(self) -> Job:
        """The job of the unchanged scenario."""
        return build(self.scenario, self.world("{}"))

    def job_with(self, changes: Mapping[str, Any]) -> Job:
        """Builds the job of the changed scenario. Raises InputError if the changes make no valid scenario."""
        sections = {key: key.partition(".")[0] for key in changes}
        of_world = {key: value for key, value in changes.items() if sections[key] in ("world", "seed")}
        program = self.job.program if set(sections.values()) <= {"links"} else None
        return build(load(self.scenario, changes), self.world(json.dumps(of_world)), program)

    @own_torch_state()
    def metrics(self, trial: Trial, progress: Progress) -> Metrics | SimError:
        """Gives the trial's metrics, or the error that ended it."""
        try:
            return _measured(replace(self.job_with(trial.changes), episodes=trial.episodes), trial.deviation, progress)
        except SimError as error:
            return type(error)(str(error))  # without its traceback, so that it can leave an actor
        except Exception as error:
            return RunError(f"{type(error).__name__}: {error}")

    def _world(self, changes: str) -> World:
        """Builds the world under these changes, which are JSON so that they can be the key of a cache."""
        return build_world(load(self.scenario, json.loads(changes)))


@torch.inference_mode()
def _measured(job: Job, deviation: bool, progress: Progress) -> Metrics:
    """Runs the job in this process, and gives its metrics. `deviation` is as in `Trial`."""
    totals = Accumulator(job)
    perfect = CentralReplay(on_perfect_links(job), BlockSimulator) if deviation else None
    if deviation:
        job = replace(job, states=Selection(range(job.world.steps)))
    for chunk in run_chunks(job, BlockSimulator, Checkpoint()):
        totals(chunk)
        if perfect is not None:
            perfect(chunk)
        progress("simulating", totals.done)
    metrics = {name: values.astype(float).tolist() for name, values in totals.episode_metrics().items()}
    return metrics if perfect is None else metrics | {DEVIATION: np.sqrt(perfect.squares).tolist()}


_executors: dict[str, TrialExecutor] = {}


def run_on_actor(scenario: Scenario, name: str, trial: Trial, progress: Progress) -> Metrics | SimError:
    """Runs a trial on the executor that this actor keeps for the work of this name."""
    if name not in _executors:
        _executors[name] = TrialExecutor(scenario)
    return _executors[name].metrics(trial, progress)
