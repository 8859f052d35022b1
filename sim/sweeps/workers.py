"""Runs a sweep's combinations: in this process, or spread over Ray actors."""

from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from sim.engines.spec import EngineSpec
from sim.errors import RunError, SimError
from sim.progress import Progress, quiet
from sim.runs.fingerprint import fingerprint
from sim.runs.folder import Destination, staged
from sim.runs.reader import RunFolder
from sim.runs.running import run_files, write_run
from sim.runs.summary import write_summary
from sim.scenario.build import build
from sim.scenario.controllers import GnnSpec
from sim.scenario.loading import load
from sim.scenario.schema import Scenario
from sim.sweeps.combinations import Combination
from sim.torch_state import own_torch_state
from sim.training.command import train_scenario
from sim.trials.pool import Lost, TaskPool
from sim.tuning.command import tune_scenario
from sim.tuning.search import as_changes

Finished = Generator[tuple[Combination, str | None]]
"""Yields each combination as it ends, with the reason if it failed."""

Runner = Callable[[Sequence[Combination]], Finished]


@own_torch_state()
def run_one(combination: Combination, runs: Destination, progress: Progress = quiet) -> str | None:
    """Runs a combination into a folder of its own within `runs`. Returns the reason if it fails."""
    scenario = combination.scenario
    destination = replace(runs, folder=runs.folder / combination.name)
    try:
        if combination.command == "train":
            train_scenario(scenario, destination, progress)
        elif combination.command == "tune":  # with its engine stated, so that it starts no actors of its own
            tune_scenario(load(scenario, {"engine.kind": scenario.engine.kind}), destination, progress)
        else:
            _run(combination, _prepared(combination, runs), destination, progress)
    except Exception as error:  # one run's failure must not cost the others
        return str(error) if isinstance(error, SimError) else f"{type(error).__name__}: {error}"
    return None


def _prepared(combination: Combination, runs: Destination) -> Scenario:
    """Gives the combination's scenario, with the controller that its preparation made, if it has one."""
    scenario = combination.scenario
    if combination.preparation is None:
        return scenario
    made = RunFolder(runs.folder.resolve() / combination.preparation.name)
    if combination.preparation.command == "tune":
        return load(scenario, as_changes(made.summary["tune"]["best"]))
    changes: dict[str, Any] = {"weights": made.weights}
    if isinstance(scenario.controller, GnnSpec) and scenario.train is not None:
        changes |= dict.fromkeys(["layers", *scenario.train.wiring()])
    return load(scenario, as_changes(changes))


def _run(combination: Combination, scenario: Scenario, destination: Destination, progress: Progress) -> None:
    job = build(scenario)
    compare = job.world.reports_outputs
    with staged(destination, run_files(scenario, job, compare, with_expert=False), scenario.files()) as folder:
        summary = write_run(
            folder, scenario, job, progress, compare=compare, with_expert=False, brief=destination.brief
        )
        if fingerprint(combination.scenario) != combination.fingerprint:
            raise RunError("an input file changed while the sweep went on")
        write_summary(folder, summary)


@contextmanager
def in_turn(runs: Destination) -> Generator[Runner]:
    """Runs combinations one after another, in this process."""
    yield lambda combinations: ((combination, run_one(combination, runs)) for combination in combinations)


@contextmanager
def spread(runs: Destination, engine: EngineSpec, most: int) -> Generator[Runner]:
    """Runs combinations on up to so many actors, each of which takes the next when it is free."""
    runs = replace(runs, folder=runs.folder.resolve())  # an actor has a working folder of its own
    with ExitStack() as cleanup:
        pool = TaskPool(engine, most, cleanup)

        def finished(combinations: Sequence[Combination]) -> Finished:
            for place, failure in pool.results([partial(run_one, one, runs) for one in combinations]):
                yield combinations[place], failure.reason if isinstance(failure, Lost) else failure

        yield finished
