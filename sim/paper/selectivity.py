"""Stability against selectivity: each detector on the same task, as the shift is dilated."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch

import gnn
from gnn.passes import filters
from sim.engines.job import Job
from sim.paper.claims import Findings, Tradeoff
from sim.paper.detectors import Detectors, DetectorSpec
from sim.paper.playback import Playback, run_passes
from sim.progress import Progress
from sim.scenario.schema import Scenario

DILATIONS = 11


def examine(spec: Tradeoff, scenario: Scenario, job: Job, folder: Path, progress: Progress) -> Findings:
    """Measures how often each detector is right as the shift is dilated.

    A detector says "wanted" if its output is longer than a threshold, which is set on other trials, undilated.
    """
    assert isinstance(scenario.controller, DetectorSpec) and job.world.graph is not None
    detectors = Detectors(scenario.controller, job.world)
    random = np.random.default_rng(job.seed)
    epsilons = np.linspace(0, scenario.controller.reach, DILATIONS)
    conditions = [{"kind": "dilation", "epsilon": epsilon} for epsilon in epsilons]
    for_threshold = _trials(spec, detectors.vectors, random)
    for_test = _trials(spec, detectors.vectors, random)
    signals = np.concatenate([detectors.vectors, for_threshold, for_test])
    world = Playback(job.world.graph, signals[None, :, :, None], DILATIONS)
    frequencies = torch.linspace(*detectors.interval, 441, dtype=torch.float64)
    truth = _truth(spec)
    found: Findings = {}
    curves = {}
    responses = {}
    for design in spec.designs:
        network = detectors.network(design)
        outputs = run_passes(scenario, world, network, conditions=conditions, progress=progress)[..., 0]
        clean = outputs[:, :2]
        lengths = np.linalg.norm(outputs, axis=2)
        setting, test = np.split(lengths[:, 2:], 2, axis=1)
        answer = lengths[0, 0] or 1.0
        curve = pd.DataFrame(
            {
                "wanted": lengths[:, 0],
                "unwanted": lengths[:, 1],
                "change": np.linalg.norm(clean - clean[0], axis=2).max(1) / answer,
                "accuracy": ((test > _threshold(setting[0], truth)) == truth).mean(1),
            },
            pd.Index(epsilons, name="epsilon"),
        )
        curves[design] = curve
        taps = [layer.taps.detach() for layer in filters(network)]
        responses[design] = gnn.frequency_response(taps[-1], frequencies).flatten()
        found[design] = {
            "C": max(float(gnn.integral_lipschitz(own, detectors.interval)) for own in taps),
            "contrast": float((lengths[0, 0] - lengths[0, 1]) / answer),
            "change": float(curve["change"].max()),
            "accuracy": float(curve["accuracy"].iloc[0]),
            "least_accuracy": float(curve["accuracy"].min()),
        }
    pd.concat(curves, names=["design"]).to_csv(folder / "detectors.csv")
    pd.DataFrame(responses, frequencies.numpy()).to_csv(folder / "designs.csv", index_label="frequency")
    energies = detectors.energies(np.concatenate([detectors.vectors, abs(detectors.vectors)]))
    names = ["wanted", "unwanted", "wanted_rectified", "unwanted_rectified"]
    pd.DataFrame(energies.T, detectors.spectrum, names).to_csv(folder / "energies.csv", index_label="frequency")
    return found


def _truth(spec: Tradeoff) -> np.ndarray:
    """Says whether each trial holds the wanted eigenvector, [2 · trials]."""
    return np.repeat([True, False], spec.trials)


def _trials(spec: Tradeoff, vectors: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Draws noisy signals [2 · trials, nodes]: first those of the wanted eigenvector, then those of the other."""
    clean = vectors.repeat(spec.trials, axis=0)
    shape = (2 * spec.trials, 1)
    lengths = random.choice([-1, 1], shape) * random.uniform(1 - spec.spread, 1 + spec.spread, shape)
    return lengths * clean + random.normal(0, spec.noise / clean.shape[1] ** 0.5, clean.shape)


def _threshold(lengths: np.ndarray, truth: np.ndarray) -> float:
    """Gives the threshold that gets most of these trials right. It lies midway between two of them."""
    order = np.argsort(lengths)
    best = np.cumsum(np.where(truth[order], -1, 1))[:-1].argmax()
    return float(lengths[order][best : best + 2].mean())
