"""Carries out the command `stress`: an ordinary run, and then each question of the scenario's `stress` section."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sim.errors import InputError
from sim.intervals import least_share, of_mean
from sim.progress import Progress
from sim.runs.checkpoint import CheckpointFile
from sim.runs.fingerprint import fingerprint
from sim.runs.folder import CHECKPOINT, Destination, clear_but_checkpoint, staged
from sim.runs.reader import STRESS, to_cells
from sim.runs.running import run_files, whole_in_this_process, write_run
from sim.runs.summary import write_scenario, write_summary
from sim.scenario.build import build
from sim.scenario.loading import load
from sim.scenario.schema import Scenario, blamed
from sim.scenario.studies import AnySpec, StressSpec
from sim.stress_tests.breakdown import BreakdownStudy
from sim.studies import limits, sets
from sim.trials.failures import FailureStudy
from sim.trials.runner import TrialRunner
from sim.trials.trial import DEVIATION, Trial

FILES = ("breakdown.csv", "worst.csv", "links.csv", "positions.npy")
WORST = "worst.yaml"
DOUBT = 0.05  # the chance that the true share is below its lower limit
EXAMPLE = "stress: {require: {cost: {at_most: 55}}, worst: {links: 3}}"


def stress_scenario(scenario: Scenario, destination: Destination, progress: Progress) -> None:
    """Writes a run folder whose summary has the answers under `stress`. An interrupted search resumes."""
    spec = scenario.stress
    if spec is None:
        raise InputError(f"{scenario.source}: stress: missing; for example, {EXAMPLE}")
    own = whole_in_this_process(scenario)
    job = build(own)
    compare = job.world.reports_outputs
    writes = [WORST, *(f"{STRESS}/{name}" for name in FILES), *run_files(own, job, compare, with_expert=False)]
    with staged(destination, writes, scenario.files(), resumes=True) as folder:
        checkpoint = CheckpointFile(folder / CHECKPOINT, f"stress {fingerprint(scenario, 'engine', 'output')}")
        with TrialRunner(scenario, progress, checkpoint) as runner:
            clear_but_checkpoint(folder)
            (folder / STRESS).mkdir()
            found = _answers(scenario, spec, runner, folder)
            runner.save()
        summary = write_run(folder, own, job, progress, compare=compare, with_expert=False)
        write_scenario(folder, scenario)
        write_summary(folder, summary | {"command": "stress", "stress": found})


def _answers(scenario: Scenario, spec: StressSpec, runner: TrialRunner, folder: Path) -> dict[str, Any]:
    """Checks all questions, and only then asks them. Writes their tables, and gives the summary's `stress`."""
    asked = {f"stress.require.{name}": name for name in spec.require}
    if spec.worst and spec.worst.metric:
        asked["stress.worst.metric"] = spec.worst.metric
    metrics = runner.warm_up(asked)
    breakdown = None
    if spec.breakdown:
        with blamed(scenario, "stress.breakdown.key"):
            breakdown = BreakdownStudy(spec, spec.breakdown, runner)
    failures = None
    if spec.worst:
        metric = spec.worst.metric or ("cost" if "cost" in metrics else DEVIATION)
        with blamed(scenario, f"stress.worst.{spec.worst.of}"):
            failures = FailureStudy(spec.worst, metric, runner)
    needs = [(1, scenario.episodes), *(study.needs for study in (breakdown, failures) if study)]
    runner.plan(trials=sum(trials for trials, _ in needs), episodes=sum(episodes for _, episodes in needs))

    found: dict[str, Any] = {"require": spec.model_dump(exclude_none=True)["require"]}
    if spec.require:
        unchanged = Trial(range(scenario.episodes), deviation=DEVIATION in spec.require)
        is_met = spec.is_met(runner.required(unchanged))
        at_least = least_share(int(is_met.sum()), len(is_met), DOUBT)
        found["passed"] = {"share": float(is_met.mean()), "at_least": at_least, "episodes": len(is_met)}
    if breakdown:
        found["breakdown"] = breakdown.answer()
        breakdown.search.table().to_csv(folder / STRESS / "breakdown.csv")
    if failures:
        found["worst"] = _worst(scenario, failures, folder)
    return found | runner.summary()


def _worst(scenario: Scenario, study: FailureStudy, folder: Path) -> dict[str, Any]:
    """Searches for the worst failure, writes its tables and a scenario that repeats it, and gives `stress.worst`."""
    worst = study.worst()
    scores = worst.scores
    scores.to_csv(folder / STRESS / "worst.csv")
    ends = to_cells(study.world.labels)[study.seen.pairs]
    pd.DataFrame(ends, columns=["sender", "receiver"]).to_csv(folder / STRESS / "links.csv", index=False)
    if study.seen.positions is not None:
        np.save(folder / STRESS / "positions.npy", study.seen.positions)
    repeat = load(scenario, {f"links.{len(scenario.links)}": worst.model, "stress": None, "train": None})
    write_scenario(folder, repeat, name=WORST)

    means = {name: _finite_or_none(scores[name].mean()) for name in ("intact", "random")}
    found = {
        study.spec.of: worst.model[study.spec.of],
        "metric": study.metric,
        "value": _finite_or_none(scores["worst"].mean()),
    }
    for name, column in (("harm", "worst"), ("random_harm", "random")):
        harm = of_mean(study.sign * (scores[column] - scores["intact"]))
        found |= {name: _finite_or_none(harm.mean), f"{name}_margin": _finite_or_none(harm.margin)}
    return found | means | {"is_fixed": study.world.graph is not None} | _certified(scenario, study)


def _certified(scenario: Scenario, study: FailureStudy) -> dict[str, Any]:
    """Gives what no failure of as many links can exceed, or the reason for which nothing is known."""
    if study.spec.links is None or study.metric != DEVIATION:
        return {"certified": None, "no_certificate": "a certificate bounds the deviation under lost links"}
    if scenario.links:
        return {"certified": None, "no_certificate": "a certificate starts from perfect links, and these have faults"}
    reasons: limits.Reasons = {}
    certify = partial(sets.certified, study.runner.executor.job, AnySpec(links=study.spec.k))
    certified = limits.attempt("certified", reasons, certify)
    return {"certified": certified, "no_certificate": reasons.get("certified")}


def _finite_or_none(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
