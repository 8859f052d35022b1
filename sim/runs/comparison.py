"""What `compare` measures a run against, and its verdict."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from agents.learned import Gnn
from gnn.layers import Filter
from gnn.passes import ClosedForm
from sim.columns import Table
from sim.engines.central import CentralSimulator, gnn_inputs
from sim.engines.chunks import Chunk, world_states
from sim.engines.job import NOTHING, Job
from sim.engines.spec import EngineKind, EngineSpec
from sim.errors import RunError, is_user_code
from sim.links.faults import Faults
from sim.progress import Progress
from sim.runs.execute import Outcome, execute
from sim.runs.locality import breach_of_locality
from sim.runs.sinks import Sink
from sim.scenario.build import build
from sim.scenario.loading import load
from sim.scenario.schema import Scenario
from sim.simulator.step import BlockSimulator
from sim.worlds.world import World

ROUNDING = {torch.float32: 1e-4, torch.float64: 1e-9}  # the share of the largest action by which two may differ


def on_central_engine(job: Job) -> Job:
    """Gives the same job on the `central` engine."""
    return _in_this_process(job, "central")


def on_perfect_links(job: Job) -> Job:
    """Gives the job without its faults. It shows what those do and checks nothing, so it may take the faster engine."""
    return replace(_in_this_process(job, "local"), faults=Faults())


def _in_this_process(job: Job, kind: EngineKind) -> Job:
    engine = EngineSpec(kind=kind)
    return replace(job, engine=engine, runs_on="cpu", compiled=False, blocks=1, states=NOTHING, fates=NOTHING)


def expert_job(scenario: Scenario, world: World) -> Job:
    """Gives the job of the world's expert on the same episodes."""
    changes = {"controller": "expert", "engine": "local", "engine.compile": False, "output.record": False}
    return build(load(scenario, changes), world)


def changes_only_the_shift(job: Job) -> bool:
    """Says whether each message that a node uses is whole and on time, so that its faults are all in Ŝ."""
    faults = job.faults
    may_delay = job.hold or faults.longest_delay or any(is_user_code(model) for _, model in faults.fates)
    return not (faults.distortions or faults.outages or (job.program.schedule == "delayed" and may_delay))


class CentralReplay(Sink):
    """Feeds a run's readings to the same controller in one block, with its own memory, and compares the actions.

    largest  [steps], the largest absolute difference
    squares  [episodes], the summed squared differences
    size     the largest absolute action of the central controller
    """

    def __init__(self, job: Job, simulator_class: type[BlockSimulator] = CentralSimulator) -> None:
        self.job = job
        self.simulator_class = simulator_class
        self.largest = np.zeros(job.world.steps)
        self.squares = np.zeros(len(job.episodes))
        self.size = 0.0

    def __call__(self, chunk: Chunk) -> None:
        if chunk.steps.start == 0:
            self.simulator = self.simulator_class(replace(self.job, episodes=chunk.episodes))
            self.state = self.simulator.reset()
        actions = np.split(chunk.states["action"], len(chunk.steps))
        for step, world, action in zip(chunk.steps, world_states(chunk, [*self.state.world]), actions, strict=True):
            self.state, log = self.simulator.follow(self.state, world)
            central = log.action.double().numpy()
            self.size = max(self.size, abs(central).max())
            self.largest[step] = max(self.largest[step], abs(central - action).max())
            squares = np.square(central - action).reshape(len(chunk.episodes), -1).sum(1)
            self.squares[np.subtract(chunk.episodes, self.job.episodes.start)] += squares


class WorldCheck(Sink):
    """Checks that a world of the user's own, run whole, takes each state of a run to the next under the run's actions.

    It does not if it draws from a generator, or mixes rows although it is not `coupled`. `finding` then says where.
    """

    def __init__(self, job: Job) -> None:
        self.job = job
        self.finding: str | None = None

    def __call__(self, chunk: Chunk) -> None:
        if chunk.steps.start == 0:
            self.plant = BlockSimulator(replace(self.job, episodes=chunk.episodes)).plant
            self.expected = self.plant.start()
        actions = torch.tensor(chunk.states["action"]).chunk(len(chunk.steps))
        for step, world, action in zip(chunk.steps, world_states(chunk, [*self.expected]), actions, strict=True):
            for name, values in self.expected.items():
                tolerance = ROUNDING[self.job.dtype] * np.abs(values.nan_to_num(0, 0, 0).numpy()).max(initial=0)
                if self.finding is None and not torch.allclose(world[name], values, 0, tolerance, equal_nan=True):
                    self.finding = f"the world's '{name}' in step {step} is not what the world gives when it runs whole"
            self.expected = self.plant.advance(world, action, step)


class ClosedFormCheck(Sink):
    """Checks a network of filters, in episode 0, against Σ SᵏXHₖ on whole matrices.

    That formula holds where the faults change only the shift, and there the run's own actions are checked. Otherwise it
    is the actions that the network takes on the run's readings and perfect links.

    largest  the largest absolute difference
    size     the largest absolute output of the formula
    """

    def __init__(self, job: Job, program: Gnn) -> None:
        self.checks_the_run = changes_only_the_shift(job)
        job = job if self.checks_the_run else replace(job, faults=Faults(), hold=0)
        self.simulator = CentralSimulator(replace(job, episodes=job.episodes[:1]))
        self.formula = ClosedForm(program.network)
        self.largest = self.size = 0.0

    def __call__(self, chunk: Chunk) -> None:
        if chunk.episodes.start:
            return
        if chunk.steps.start == 0:
            self.state = self.simulator.reset()
        actions = np.split(chunk.states["action"], len(chunk.steps))
        for world, action in zip(world_states(chunk, [*self.state.world]), actions, strict=True):
            first_episode = {name: values[: len(self.state.world[name])] for name, values in world.items()}
            self.state, log = self.simulator.follow(self.state, first_episode)
            expected = self.formula.step(*gnn_inputs(log))
            found = action[: len(expected)] if self.checks_the_run else log.action.numpy()
            self.largest = max(self.largest, float(abs(found - expected).max()))
            self.size = max(self.size, float(abs(expected).max()))


class Comparison(Sink):
    """Takes a run's chunks for `compare`, and then gives its findings."""

    saves_within_a_batch = False  # the central engine's history is not saved

    def __init__(self, job: Job) -> None:
        self.job = job
        self.same = CentralReplay(on_central_engine(job))
        self.perfect = CentralReplay(on_perfect_links(job), BlockSimulator)
        self.world = WorldCheck(job)
        self.closed_form = None
        program = job.program
        if isinstance(program, Gnn) and all(isinstance(layer, Filter) for layer in program.network.layers):
            if program.sensing.outputs is not None:  # the network's output is then not the action
                return
            self.closed_form = ClosedFormCheck(job, program)

    def __call__(self, chunk: Chunk) -> None:
        self.same(chunk)
        self.perfect(chunk)
        if is_user_code(self.job.world):
            self.world(chunk)
        if self.closed_form is not None:
            self.closed_form(chunk)

    def save(self) -> Table:
        saved = {"error": self.same.largest, "deviation": self.perfect.largest, "squares": self.perfect.squares}
        if self.closed_form is not None:
            saved["closed_form"] = np.array([self.closed_form.largest, self.closed_form.size])
        finding = np.frombuffer((self.world.finding or "").encode(), np.uint8)
        return saved | {"size": np.array(self.same.size), "world": finding}

    def restore(self, saved: Table) -> None:
        self.same.largest = saved["error"]
        self.perfect.largest = saved["deviation"]
        self.perfect.squares = saved["squares"]
        self.same.size = float(saved["size"])
        self.world.finding = saved["world"].tobytes().decode() or None
        if self.closed_form is not None:
            self.closed_form.largest, self.closed_form.size = saved["closed_form"].tolist()

    def closed_loops(self, progress: Progress) -> dict[str, Outcome]:
        return {
            "central": execute(self.same.job, progress=progress, task="central, same links"),
            "central_perfect": execute(self.perfect.job, progress=progress, task="central, perfect links"),
        }

    def steps(self) -> pd.DataFrame:
        return pd.DataFrame({"max_abs_error": self.same.largest, "max_abs_deviation": self.perfect.largest})

    def verdict(self, progress: Progress) -> dict[str, Any]:
        """Gives the summary's `comparison`. Its `disagreements` say, in words, each reason why it does not agree.

        A quantizer or a threshold can magnify the rounding of float32 without limit. So a run that differs in float32
        is repeated in float64, and if it agrees there, that is the verdict.
        """
        job = self.job
        errors = self._errors()
        if errors["disagreements"] and job.dtype == torch.float32:
            precise = _repeated_in_float64(job, progress)
            if precise is not None and not precise._errors()["disagreements"]:
                errors = precise._errors() | {"float32_error": errors["max_abs_error"]}
        breach = None if job.program.global_information else breach_of_locality(job)
        if breach is not None:
            errors["disagreements"].append(f"the controller is not local: {breach}")
        return {
            "agrees": not errors["disagreements"],
            **errors,
            "local": None if job.program.global_information else breach is None,
            "deviation": float(np.sqrt(self.perfect.squares).mean()),
        }

    def _errors(self) -> dict[str, Any]:
        tolerance = float(ROUNDING[self.job.dtype] * self.same.size)
        error = float(self.same.largest.max())
        disagreements = [self.world.finding] if self.world.finding else []
        if error > tolerance:
            first = int(np.argmax(self.same.largest > tolerance))
            disagreements.append(f"the actions differ from central's by up to {error:.3g}, first in step {first}")
        formula = self.closed_form
        if formula is not None and not formula.largest <= max(tolerance, ROUNDING[self.job.dtype] * formula.size):
            difference = f"by up to {formula.largest:.3g}"
            disagreements.append(f"the actions differ from the closed form of the filters {difference}")
        return {
            "disagreements": disagreements,
            "tolerance": tolerance,
            "max_abs_error": error,
            "closed_form_error": None if formula is None else formula.largest,
        }


def _repeated_in_float64(job: Job, progress: Progress) -> Comparison | None:
    """Gives None if the user's own code cannot run in float64."""
    precise = replace(job, dtype=torch.float64, fates=NOTHING)
    job.program.double()
    try:
        comparison = Comparison(precise)
        execute(precise, [comparison], progress, task="again, in float64")
    except RunError:
        return None
    finally:
        job.program.float()
    return comparison
