"""The measured change and its bounds, for the scenario's perturbation and for multiples of it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import gnn
from gnn import NotApplicable
from sim.engines.job import Job, Selection
from sim.engines.spec import EngineSpec
from sim.errors import InputError
from sim.links.faults import Faults
from sim.links.model import Distortion, LinkModel, Outage
from sim.progress import Progress
from sim.runs.comparison import CentralReplay, on_central_engine, on_perfect_links
from sim.runs.execute import execute
from sim.scenario.build import prepared
from sim.scenario.loading import load
from sim.scenario.schema import Scenario
from sim.simulator.step import BlockSimulator
from sim.studies import limits
from sim.studies.samples import Sample, samples

AMOUNTS = ("epsilon", "p", "p_far", "fraction", "std", "count", "rounds", "jitter")
Row = dict[str, float | None]


def assess(episodes: Iterable[Sample], reasons: limits.Reasons) -> Row:
    """Gives the measured change and its bounds, as means over the episodes of a run of one pass."""
    rows = [
        {
            "measured": sample.change,
            "bound": limits.attempt("bound", reasons, partial(limits.bound, sample)),
            "paper_bound": limits.attempt("paper_bound", reasons, partial(limits.paper_bound, sample)),
        }
        for sample in episodes
    ]
    return {name: limits.mean(row[name] for row in rows) for name in rows[0]}


class Curve:
    """Measures the change at several sizes of the perturbation.

    A size multiplies every amount that the link models state, such as `p` or `epsilon`.

    A cut or a swapped graph states none. There, for one pass, size t stands for the shift S + t (Ŝ − S).
    """

    def __init__(self, scenario: Scenario, job: Job, sizes: list[float]) -> None:
        self.scenario = scenario
        self.job = job
        self.sizes = sorted(set(sizes))
        stated = [_amounts(model) for model in scenario.links]
        self.amounts = {f"links.{k}.{key}": value for k, own in enumerate(stated) for key, value in own.items()}
        shift_only = not any(isinstance(model, Distortion | Outage) for model in scenario.links)
        self.blended = not all(stated) and shift_only and limits.why_not_one_pass(job) is None
        self.stacks = [] if self.blended or not self.amounts else [self._stack(size) for size in self.sizes]

    @property
    def varied(self) -> dict[str, float]:
        """The keys that a size multiplies, with their values at size 1."""
        return {} if self.blended else self.amounts

    def table(self, progress: Progress) -> pd.DataFrame:
        """Gives a row for each size. Raises NotApplicable if there is nothing to vary."""
        if not self.sizes:
            raise NotApplicable("stability.sizes is empty")
        if not self.blended and not self.stacks:
            raise NotApplicable("no link model states an amount to vary, such as p or epsilon")
        rows = []
        for number, size in enumerate(self.sizes):
            progress("curve", number / len(self.sizes))
            if self.blended:
                rows.append(assess(_blends(samples(self.job), size), {}))
            else:
                rows.append(_measure(replace(self.job, faults=Faults(self.stacks[number], self.job.faults.reliable))))
        return pd.DataFrame(rows, pd.Index(self.sizes, name="size"), dtype=float).dropna(axis=1, how="all")

    def _stack(self, size: float) -> list[LinkModel]:
        """Gives the link models with their amounts multiplied by `size`. A whole number stays one, and at least 1."""
        scaled: dict[str, Any] = {
            key: max(1, round(size * value)) if isinstance(value, int) else size * value
            for key, value in self.amounts.items()
        }
        try:
            return prepared(self.scenario, self.job, load(self.scenario, scaled).links)
        except InputError as error:
            raise InputError(f"{error} (at the size {size:g} of stability.sizes)") from None


def _amounts(model: LinkModel) -> dict[str, float]:
    return {key: value for key, value in model if key in AMOUNTS and value}


def _measure(job: Job) -> Row:
    """Gives the change on the job's links: with its bounds for one pass, and otherwise with the cost."""
    if limits.why_not_one_pass(job) is None:
        return assess(samples(job), {})
    replay = CentralReplay(on_perfect_links(job), BlockSimulator)
    everything = Selection(range(job.world.steps))
    outcome = execute(replace(on_central_engine(job), engine=EngineSpec(kind="local"), states=everything), [replay])
    return {"measured": float(np.sqrt(replay.squares).mean()), "cost": outcome.metrics.get("cost")}


def _blends(episodes: Iterable[Sample], size: float) -> Iterator[Sample]:
    """Replaces each sample's perturbed pass by one on the nominal input and the shifts S + size · (Ŝ − S)."""
    for sample in episodes:
        x = sample.nominal.features
        shifts = sample.perturbed.shifts
        mixed = {id(shift): sample.shift + size * (shift - sample.shift) for shift in shifts}
        blended = replace(sample.perturbed, features=x, shifts=[mixed[id(shift)] for shift in shifts])
        action = gnn.forward(sample.network, x, limits.hops(replace(sample, perturbed=blended)))
        yield replace(sample, perturbed=replace(blended, action=action))
