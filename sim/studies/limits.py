"""Which bound holds for a job, and its value on a scene. Where one does not, NotApplicable says why."""

import math
from collections.abc import Callable, Iterable

import numpy as np
from scipy import sparse

import gnn
from agents.learned import Gnn
from gnn import NotApplicable
from gnn.enclosure import POWER_STEPS
from gnn.passes import filters
from sim.engines.job import Job
from sim.studies.scenes import Scene

Reasons = dict[str, str]


def attempt(name: str, reasons: Reasons, work: Callable[[], float]) -> float | None:
    """The value, or None with the reason entered under `name`."""
    try:
        value = work()
    except NotApplicable as refusal:
        reasons.setdefault(name, str(refusal))
        return None
    if not math.isfinite(value):
        reasons.setdefault(name, "it is beyond the range of float64")
    return value if math.isfinite(value) else None


def mean(values: Iterable[float | None]) -> float | None:
    """None if any is."""
    listed = list(values)
    return None if None in listed else float(np.mean(np.array(listed)))


def not_filters(job: Job) -> str | None:
    """Why the controller is not a feed-forward network of graph filters, if it is not."""
    if not isinstance(job.program, Gnn):
        return "the controller is not a GNN"
    if any(layer.stateful for _, layer in job.program.network.stack):
        return "the network is recurrent, so a change can feed back through its state"
    try:
        filters(job.program.network)
    except ValueError as refusal:
        return str(refusal)
    return None


def not_one_pass(job: Job) -> str | None:
    """Why a run's outputs are not those of one pass of graph filters, if they are not."""
    if reason := not_filters(job):
        return reason
    if job.program.schedule == "delayed":
        return "the schedule 'delayed' mixes the signals of several steps, and the bound is for one pass"
    if job.world.steps > 1:
        return "the run has many steps, in which actions may feed back, and the bound is for one pass"
    return None


def hops(scene: Scene) -> sparse.csr_array | list[sparse.csr_array]:
    return scene.perturbed.shifts[0] if scene.fixed else scene.perturbed.shifts


def pass_bound(scene: Scene) -> float:
    """For one pass on the scene's graphs. What the sensing makes of the faults is the error in the input."""
    _require_shift_only(scene)
    x, error = scene.nominal.features, float(np.linalg.norm(scene.perturbed.features - scene.nominal.features))
    return gnn.change_bound(scene.network, x, scene.shift, hops(scene), error, POWER_STEPS)


def pass_change(scene: Scene) -> float:
    """What `pass_bound` bounds."""
    nominal = gnn.forward(scene.network, scene.nominal.features, scene.shift)
    return float(np.linalg.norm(gnn.forward(scene.network, scene.perturbed.features, hops(scene)) - nominal))


def bound(scene: Scene) -> float:
    """For a run of one pass, in which a node that is down gives zeros."""
    return math.hypot(pass_bound(scene), np.linalg.norm(scene.nominal.action[scene.down]))


def paper_bound(scene: Scene) -> float:
    _require_shift_only(scene)
    if scene.down.any():
        raise NotApplicable("some nodes are down, and the theorem is for a change of the shift alone")
    return gnn.paper_bound(scene.network, scene.nominal.features, scene.shift, fixed_shift(scene))


def fixed_shift(scene: Scene) -> sparse.csr_array:
    if not scene.fixed:
        raise NotApplicable("Ŝ differs from hop to hop, and the paper's model has one Ŝ")
    return scene.perturbed.shifts[0]


def _require_shift_only(scene: Scene) -> None:
    if scene.distorted:
        raise NotApplicable("noise and quantizing change the values in the messages, and not the shift")
