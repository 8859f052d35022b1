"""Which bound holds for a job, and its value on a sample. Where one does not, NotApplicable says why."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from scipy import sparse

import gnn
from agents.learned import Gnn
from gnn import NotApplicable
from gnn.enclosure import POWER_STEPS
from gnn.passes import filters
from sim.engines.job import Job
from sim.runs.comparison import changes_only_the_shift
from sim.studies.samples import Sample, samples

Reasons = dict[str, str]


def attempt(name: str, reasons: Reasons, work: Callable[[], float]) -> float | None:
    """Gives what `work` computes. If it does not apply, gives None and enters the reason under `name`."""
    try:
        value = work()
    except NotApplicable as refusal:
        reasons.setdefault(name, str(refusal))
        return None
    if not math.isfinite(value):
        reasons.setdefault(name, "it is beyond the range of float64")
        return None
    return value


def mean(values: Iterable[float | None]) -> float | None:
    """Gives the mean of the values, or None if any of them is None."""
    listed = list(values)
    return None if None in listed else float(np.mean(np.array(listed)))


def why_not_filters(job: Job) -> str | None:
    """Says why the controller is not a feed-forward network of graph filters, or gives None if it is one."""
    if not isinstance(job.program, Gnn):
        return "the controller is not a GNN"
    if any(layer.stateful for _, layer in job.program.network.stack):
        return "the network is recurrent, so a change can feed back through its state"
    if job.program.sensing.outputs is not None:
        return "the network's outputs are not the actions, which its sensing makes of them"
    try:
        filters(job.program.network)
    except ValueError as refusal:
        return str(refusal)
    return None


def why_not_one_pass(job: Job) -> str | None:
    """Says why a run's outputs are not those of one pass of graph filters, or gives None if they are."""
    if reason := why_not_filters(job):
        return reason
    if job.program.schedule == "delayed":
        return "the schedule 'delayed' mixes the signals of several steps, and this is for one pass"
    if job.world.steps > 1:
        return "the run has many steps, in which actions may feed back, and this is for one pass"
    return None


def why_no_run_bound(job: Job) -> str | None:
    """Says why a whole run's change has no bound, even on given readings, or gives None if it has one."""
    if reason := why_not_filters(job):
        return reason
    if job.program.schedule == "rounds" and job.world.steps == 1:
        return None
    if not changes_only_the_shift(job):
        return "messages that are late, held or changed, and nodes that are down, are no change of the shift alone"
    return None


def run_bound(job: Job) -> float:
    """Gives the mean over the episodes of a bound on the change of all steps' actions, on the run's own readings."""
    assert isinstance(job.program, Gnn)
    bounds = []
    for episode in range(len(job.episodes)):
        steps = samples(replace(job, episodes=job.episodes[episode : episode + 1]))
        if job.program.schedule == "delayed":
            delayed = gnn.DelayedBound(job.program.network)
            each = [delayed.step(one.nominal.features, one.shift, fixed_shift(one), one.input_error) for one in steps]
        else:
            each = [pass_bound(one) for one in steps]
        bounds.append(np.linalg.norm(each))
    return float(np.mean(bounds))


def hops(sample: Sample) -> sparse.csr_array | list[sparse.csr_array]:
    """Gives the perturbed shift as `gnn.forward` takes it: one for the whole pass, or else one for each hop."""
    return sample.perturbed.shifts[0] if sample.fixed else sample.perturbed.shifts


def pass_bound(sample: Sample) -> float:
    """Bounds the change of one pass on the sample's graphs. A change in the sensing counts as an error in the input."""
    _require_shift_only(sample)
    x = sample.nominal.features
    return gnn.change_bound(sample.network, x, sample.shift, hops(sample), error=sample.input_error, steps=POWER_STEPS)


def pass_change(sample: Sample) -> float:
    """Measures the change of one pass on the sample's graphs, which is what `pass_bound` bounds."""
    nominal = gnn.forward(sample.network, sample.nominal.features, sample.shift)
    return float(np.linalg.norm(gnn.forward(sample.network, sample.perturbed.features, hops(sample)) - nominal))


def bound(sample: Sample) -> float:
    """Bounds the change in the outputs of a run of one pass, in which a node that is down gives zeros."""
    return math.hypot(pass_bound(sample), np.linalg.norm(sample.nominal.action[sample.down]))


def paper_bound(sample: Sample) -> float:
    """Gives the first-order bound of the paper's theorem, if the sample meets its hypotheses."""
    _require_shift_only(sample)
    if sample.down.any():
        raise NotApplicable("some nodes are down, and the theorem is for a change of the shift alone")
    return gnn.paper_bound(sample.network, sample.nominal.features, sample.shift, fixed_shift(sample))


def fixed_shift(sample: Sample) -> sparse.csr_array:
    """Gives the Ŝ that serves every hop. Raises NotApplicable if the hops have different ones."""
    if not sample.fixed:
        raise NotApplicable("Ŝ differs from hop to hop, and the paper's model has one Ŝ")
    return sample.perturbed.shifts[0]


def _require_shift_only(sample: Sample) -> None:
    if sample.distorted:
        raise NotApplicable("noise and quantizing change the values in the messages, and not the shift")
