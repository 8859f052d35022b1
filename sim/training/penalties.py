"""The penalties on a network itself, which make it stable: its integral-Lipschitz constant, and its certificate."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

import torch
from torch import Tensor

from agents.learned import Gnn
from gnn import NotApplicable
from gnn.certificates import certifier
from gnn.cuts import Cuts
from gnn.layers import Filter
from gnn.response import network_lipschitz
from gnn.shifts import BY_DEGREES, shift_matrix
from gnn.spectrum import spectral_radius
from sim.draws import TRAINING
from sim.engines.job import Job
from sim.errors import InputError
from sim.scenario.train import CertificatePenalty, TrainSpec
from sim.studies.sets import require_one_pass, signals

CERTIFIED_EPISODES = 16


def network_penalty(spec: TrainSpec, job: Job) -> Callable[[], Tensor | float]:
    """Gives the sum of the penalties that the section asks for, as a function of the present weights."""
    terms = []
    if spec.lipschitz:
        terms.append(_lipschitz(spec, job))
    if spec.certificate:
        terms.append(_certificate(spec.certificate, job))
    return lambda: sum((term() for term in terms), 0.0)


def _lipschitz(spec: TrainSpec, job: Job) -> Callable[[], Tensor]:
    learner = job.program
    filters = [layer for layer in learner.modules() if isinstance(layer, Filter)]
    if not isinstance(learner, Gnn) or len(filters) != len(learner.network.stack):
        raise InputError("lipschitz: the penalty is defined for filter layers only")
    interval = spec.interval or _spectrum(job)
    return lambda: spec.lipschitz * network_lipschitz([layer.taps for layer in filters], interval)


def _certificate(spec: CertificatePenalty, job: Job) -> Callable[[], Tensor]:
    """Takes the mean over the signals of the first training episodes."""
    try:
        network, adjacency = require_one_pass(job)
        certify = certifier(Cuts.of(adjacency, network.shift), links=spec.links, relative=spec.relative)
    except NotApplicable as refusal:
        raise InputError(f"certificate: there is none to lower: {refusal}") from None
    x = torch.cat(list(signals(replace(job, episodes=range(TRAINING, TRAINING + CERTIFIED_EPISODES)))), 1)
    layers = cast(list[Filter], list(network.layers))
    return lambda: spec.weight * certify(layers, x).mean()


def _spectrum(job: Job) -> tuple[float, float]:
    kind = job.program.shift.kind
    if job.scale is not None and job.world.graph is not None:
        radius = spectral_radius(shift_matrix(job.world.graph.matrix, kind)) / job.scale
    elif job.scale is None or kind in ("mean", *BY_DEGREES):
        radius = 1 / (job.scale or 1)
    else:
        raise InputError(f"interval: missing; give [low, high], since the spectrum of '{kind}' moves with the nodes")
    return (0 if kind == "laplacian" else -radius), radius
