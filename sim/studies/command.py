"""The command `stability`: a comparison on the scenario's engine, and then the analysis of what it found."""

import math
import pkgutil
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import gnn
from agents.learned import Gnn
from sim.engines.job import Job
from sim.progress import Progress
from sim.runs.checkpoint import CheckpointFile
from sim.runs.fingerprint import fingerprint
from sim.runs.folder import CHECKPOINT, Destination, staged
from sim.runs.reader import STABILITY, to_cells
from sim.runs.running import run_files, write_run
from sim.runs.summary import write_summary
from sim.scenario.build import build
from sim.scenario.schema import Scenario, blamed
from sim.scenario.studies import StabilitySpec
from sim.studies import limits, sets
from sim.studies.curve import Curve, assess
from sim.studies.samples import Sample, first_episode, samples, with_scale
from sim.studies.spectral import spectral

KEYS = ("measured", "bound", "paper_bound", "integral_lipschitz", "relative_distance")
FILES = ("curve.csv", "open_loop.csv", "links.csv", "response.csv", "spectra.csv", "positions.npy", "error_matrix.npy")
OPEN_LOOP_SAMPLES = 200


def stability_scenario(scenario: Scenario, destination: Destination, progress: Progress) -> None:
    """Runs the scenario in float64, and writes its run folder with the summary's `stability` and the tables."""
    spec = scenario.stability or StabilitySpec()
    scenario = scenario.model_copy(update={"dtype": "float64", "stability": spec})  # rounding must not pass a bound
    if spec.claim:
        with blamed(scenario, "stability.claim"):
            spec.claim.prepare(scenario.world, scenario.controller)
    job = build(scenario)
    if spec.any:
        sets.require_enough_links(scenario, job, spec.any)
    curve = Curve(scenario, job, spec.sizes)
    own_files = [*FILES, *(spec.claim.tables if spec.claim else ())]
    writes = [*(f"{STABILITY}/{name}" for name in own_files), *run_files(scenario, job, compare=True, with_expert=True)]
    with staged(destination, writes, scenario.files(), resumes=True) as folder:
        checkpoint = CheckpointFile(folder / CHECKPOINT, f"stability {fingerprint(scenario)}")
        checkpoint.load()  # refuses other work before any of its files is touched
        tables = folder / STABILITY
        tables.mkdir(exist_ok=True)
        summary = write_run(folder, scenario, job, progress, compare=True, with_expert=True, checkpoint=checkpoint)
        reasons: limits.Reasons = {}
        progress("bounds", 0)
        found = dict.fromkeys(KEYS) | _analyse(job, spec, tables, reasons)
        found["measured"] = summary["comparison"]["deviation"]  # the engine's own, and not the analysis's
        try:
            curve.table(progress).to_csv(tables / "curve.csv")
            found["varied"] = curve.varied
        except gnn.NotApplicable as refusal:
            reasons["curve"] = str(refusal)
        if spec.any:
            found |= sets.examine(scenario, job, spec.any, reasons, progress)
        if spec.claim:
            with blamed(scenario, "stability.claim"):
                findings = pkgutil.resolve_name(spec.claim.examine)(spec.claim, scenario, job, tables, progress)
            found["claim"] = {"kind": spec.claim.kind, "found": findings}
        write_summary(folder, summary | {"command": "stability", "stability": found | {"reasons": reasons}})


def _analyse(job: Job, spec: StabilitySpec, folder: Path, reasons: limits.Reasons) -> dict[str, Any]:
    """Gives the bounds, the ranking and the spectral constants that apply. `reasons` gets why the others do not."""
    if not_one_pass := limits.why_not_one_pass(job):
        reasons["paper_bound"] = not_one_pass
    if no_run_bound := limits.why_no_run_bound(job):
        reasons["bound"] = no_run_bound
    if no_filters := limits.why_not_filters(job):
        reasons |= {"open_loop": no_filters, "ranking": no_filters}
    if not isinstance(job.program, Gnn):
        reasons |= dict.fromkeys(("integral_lipschitz", "relative_distance"), str(no_filters))
        return {}
    found: dict[str, Any]
    if not_one_pass:
        sample, found = _along_trajectory(job, folder, reasons)
        if not no_run_bound:
            found["bound"] = limits.attempt("bound", reasons, partial(limits.run_bound, job))
    else:
        episodes = samples(job)
        sample = next(episodes)
        found = {**assess(chain([sample], episodes), reasons)}
    if spec.top and not no_filters:
        found["ranking"] = _rank(sample, job, spec.top, folder)
    return found | spectral(sample, folder, reasons) | {"step": sample.step}


def _along_trajectory(job: Job, folder: Path, reasons: limits.Reasons) -> tuple[Sample, dict[str, Any]]:
    """Gives the sample of episode 0 whose actions moved most, and the open-loop bound on each sample's frozen graph."""
    worst = None
    rows = {}
    for sample in samples(first_episode(job), math.ceil(job.world.steps / OPEN_LOOP_SAMPLES)):
        worst = max(worst or sample, sample, key=lambda one: (one.change, np.linalg.norm(one.nominal.action)))
        if "open_loop" not in reasons:
            bound = limits.attempt("open_loop", reasons, partial(limits.pass_bound, sample))
            rows[sample.step] = {"measured": limits.pass_change(sample), "bound": bound}
    assert worst is not None
    if "open_loop" in reasons:
        return worst, {"open_loop": None}
    table = pd.DataFrame.from_dict(rows, orient="index")
    table.to_csv(folder / "open_loop.csv", index_label="step")
    return worst, {"open_loop": table.mean().to_dict()}


def _rank(sample: Sample, job: Job, top: int, folder: Path) -> list[dict[str, Any]]:
    """Writes every link to links.csv, and returns the worst."""
    network = with_scale(sample.network, sample.scale)
    ends, harm, exact = gnn.rank_links(network, sample.nominal.features, sample.adjacency, top)
    labels = job.world.labels
    cells = to_cells(labels)[ends]
    table = {"sender": cells[:, 0], "receiver": cells[:, 1], "harm": harm, "exact": np.arange(len(harm)) < exact}
    pd.DataFrame(table, np.arange(len(harm)) + 1).to_csv(folder / "links.csv", index_label="rank")
    if sample.positions is not None:
        np.save(folder / "positions.npy", sample.positions)
    return [{"link": [labels[a], labels[b]], "harm": float(h)} for (a, b), h in zip(ends[:top], harm, strict=False)]
