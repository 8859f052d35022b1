"""What a run is measured against: the centralized computation, and the centralized expert."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from sim.draws import Rows
from sim.engines.central import Central
from sim.engines.chunk import EXTRAS, Chunk, Table
from sim.engines.job import Job
from sim.engines.nodes import Nodes
from sim.engines.selection import NOTHING
from sim.engines.spec import EngineSpec
from sim.links.faults import Faults
from sim.progress import Progress
from sim.runs.execute import Outcome, execute
from sim.runs.sinks import Sink
from sim.scenario.build import build
from sim.scenario.loading import load
from sim.scenario.schema import Scenario
from sim.worlds.world import World


def centralized(job: Job, perfect: bool = False) -> Job:
    """The same job on the `central` engine, on the same links or on perfect ones."""
    job = replace(job, engine=EngineSpec(kind="central"), blocks=1, states=NOTHING, fates=NOTHING)
    return replace(job, faults=Faults()) if perfect else job


class Shadow(Sink):
    """Feeds a run's readings to the centralized controller, which keeps its own memory, and compares the actions.

    largest  [steps], the largest absolute difference
    squares  [episodes], the summed squared differences
    """

    def __init__(self, job: Job) -> None:
        self.job, self.largest, self.squares = job, np.zeros(job.world.steps), np.zeros(len(job.episodes))

    def __call__(self, chunk: Chunk) -> None:
        job, world = self.job, self.job.world
        if chunk.steps.start == 0:
            self.rows = Rows.grid(job.seed, chunk.episodes, np.arange(world.nodes))
            self.nodes = Nodes(job, Central(job, self.rows))
        columns = {
            name: column for name, column in chunk.states.items() if name not in ("step", "episode", "node", *EXTRAS)
        }
        for k, step in enumerate(chunk.steps):
            span = slice(k * len(self.rows), (k + 1) * len(self.rows))
            state = {name: torch.tensor(column[span]) for name, column in columns.items()}
            action = state.pop("action")
            error = (self.nodes.step(step, *world.sense(state, self.rows, step)) - action).double().numpy()
            self.largest[step] = max(self.largest[step], abs(error).max())
            self.squares[chunk.episodes] += np.square(error).reshape(len(chunk.episodes), -1).sum(1)


class Comparison(Sink):
    """The sinks of `compare`, and then its findings."""

    saves_within_a_batch = False  # the shadows' histories are not saved

    def __init__(self, job: Job) -> None:
        self.job, self.same, self.perfect = job, Shadow(centralized(job)), Shadow(centralized(job, perfect=True))

    def __call__(self, chunk: Chunk) -> None:
        self.same(chunk)
        self.perfect(chunk)

    def save(self) -> Table:
        return {"error": self.same.largest, "deviation": self.perfect.largest, "squares": self.perfect.squares}

    def restore(self, saved: Table) -> None:
        self.same.largest, self.perfect.largest = saved["error"], saved["deviation"]
        self.perfect.squares = saved["squares"]

    def closed_loops(self, progress: Progress) -> dict[str, Outcome]:
        return {
            "central": execute(self.same.job, progress=progress, task="central, same links"),
            "central_perfect": execute(self.perfect.job, progress=progress, task="central, perfect links"),
        }

    def summary(self) -> dict[str, Any]:
        deviation = float(np.sqrt(self.perfect.squares).mean())
        return {"max_abs_error": float(self.same.largest.max()), "deviation": deviation}

    def steps(self) -> pd.DataFrame:
        return pd.DataFrame({"max_abs_error": self.same.largest, "max_abs_deviation": self.perfect.largest})


def expert_job(scenario: Scenario, world: World) -> Job:
    """The world's expert on the same episodes."""
    return build(load(scenario, {"controller": "expert", "engine": "local", "output.record": False}), world)
