"""How far any perturbation in a set can move the outputs: between what a search finds and a certificate."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy import sparse

import gnn
from agents.learned import Gnn
from gnn import NotApplicable
from gnn.certificates import certifier
from gnn.cuts import Cuts
from gnn.passes import filters
from sim.engines.job import Job
from sim.errors import InputError
from sim.progress import Progress
from sim.scenario.schema import Scenario, blamed
from sim.scenario.studies import AnySpec, WorstSpec
from sim.simulator.step import BlockSimulator
from sim.studies import limits
from sim.studies.samples import with_scale
from sim.trials.failures import FailureStudy
from sim.trials.runner import TrialRunner
from sim.trials.trial import DEVIATION, Trial


def require_one_pass(job: Job) -> tuple[gnn.Network, sparse.csr_array]:
    """Gives the network, with its scale as a number, and the graph. Raises NotApplicable unless a run is one pass."""
    if reason := limits.why_not_one_pass(job):
        raise NotApplicable(reason)
    assert isinstance(job.program, Gnn)
    if job.program.sensing.shared:
        raise NotApplicable("the network's input comes from messages, so it changes with the links too")
    if job.world.graph is None or job.scale is None:
        raise NotApplicable("a certificate is for a fixed graph")
    return with_scale(job.program.network, job.scale), job.world.adjacency(0)


def signals(job: Job) -> Iterator[torch.Tensor]:
    """Gives the network's input in each batch of the job's episodes, as [nodes, episodes, features]."""
    assert isinstance(job.program, Gnn)
    for episodes in job.batches():
        simulator = BlockSimulator(replace(job, episodes=episodes))
        sensed, _, _ = simulator.plant.sense(simulator.plant.start(), 0)
        features = job.program.sensing(simulator.controller.readings(sensed), None)
        yield features.unflatten(0, (len(episodes), -1)).transpose(0, 1)


@torch.no_grad()
def certified(job: Job, spec: AnySpec) -> float:
    """Gives the mean over the episodes of each one's certificate. Raises NotApplicable."""
    network, adjacency = require_one_pass(job)
    certify = certifier(Cuts.of(adjacency, network.shift), links=spec.links, relative=spec.relative)
    return float(torch.cat([certify(filters(network), x) for x in signals(job)]).mean())


def require_enough_links(scenario: Scenario, job: Job, spec: AnySpec) -> None:
    graph = job.world.graph
    if graph is not None and spec.links is not None and spec.links > graph.links:
        reason = f"{spec.links:,} links cannot fail, since there are only {graph.links:,}"
        raise InputError(f"{scenario.source}: stability.any.links: {reason}")


def examine(scenario: Scenario, job: Job, spec: AnySpec, reasons: limits.Reasons, progress: Progress) -> dict[str, Any]:
    """Gives the summary's `certified`, the largest change that was `found`, and any `worst_links` that make it."""
    found: dict[str, Any] = {"any": spec.model_dump(exclude_none=True)}
    found["certified"] = limits.attempt("certified", reasons, lambda: certified(job, spec))
    progress("searching", 0)
    try:
        network, adjacency = require_one_pass(job)
    except NotApplicable:
        return found | _found_by_running(scenario, spec, progress)
    each = [x.numpy() for batch in signals(job) for x in batch.unbind(1)]
    if spec.links is None:
        assert spec.relative is not None
        each_worst = [gnn.worst_relative_error(network, x, adjacency, spec.relative) for x in each]
        return found | {"found": np.mean(each_worst)}
    pairs, changes = zip(*(gnn.worst_links(network, x, adjacency, spec.links) for x in each), strict=True)
    labels = job.world.labels
    return found | {"found": np.mean(changes), "worst_links": [[labels[end] for end in pair] for pair in pairs[0]]}


def _found_by_running(scenario: Scenario, spec: AnySpec, progress: Progress) -> dict[str, Any]:
    """Searches with the simulator, which serves any controller. Of the relative errors, it tries the two dilations."""
    with TrialRunner(scenario, progress) as runner:
        runner.warm_up({"stability.any": DEVIATION})
        if spec.links is not None:
            with blamed(scenario, "stability.any.links"):
                study = FailureStudy(WorstSpec(links=spec.links), DEVIATION, runner, is_alone=True)
            runner.plan(*study.needs)
            worst = study.worst()
            return {"found": float(worst.scores["worst"].mean()), "worst_links": worst.model["links"]}
        assert spec.relative is not None
        runner.plan(2, 2 * scenario.episodes)
        stacks = ([{"kind": "dilation", "epsilon": sign * 2 * spec.relative}] for sign in (1, -1))
        trials = [Trial(range(scenario.episodes), {"links": stack}, deviation=True) for stack in stacks]
        return {"found": max(float(np.mean(runner.required(trial)[DEVIATION])) for trial in trials)}
