"""Carries out the command `tune`: a search on validation episodes, and then a run with the best settings as a test."""

import math
from contextlib import suppress

import pandas as pd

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
from sim.tuning.search import Tuner, as_changes
from sim.tuning.space import search_space


def tune_scenario(scenario: Scenario, destination: Destination, progress: Progress) -> None:
    """Writes the run folder of the tuned controller, with every trial in tuning.csv. An interrupted search resumes."""
    spec = scenario.tune or TuneSpec()
    own = whole_in_this_process(scenario)
    job = build(own)
    with blamed(scenario, "tune.keys"):
        space = search_space(scenario, job, spec)
    writes = ["tuning.csv", REFERENCES, *run_files(own, job, compare=False, with_expert=False)]
    with staged(destination, writes, scenario.files(), resumes=True) as folder:
        work = fingerprint(scenario, "engine", "output", "episodes")
        checkpoint = CheckpointFile(folder / CHECKPOINT, f"tune {work}")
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
