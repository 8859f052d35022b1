"""The matrices and inputs that a GNN meets in a run, sampled from the central engine as it works."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from scipy import sparse

from agents.learned import Gnn
from gnn import Network, Shift
from sim.engines.central import CentralSimulator, gnn_inputs
from sim.engines.job import Job
from sim.links.faults import Faults
from sim.simulator.step import StepLog
from sim.worlds.shapes import projected


@dataclass(frozen=True)
class Pass:
    """Holds a GNN's inputs and output in one step of one episode. Hops with equal `shifts` share one object."""

    features: np.ndarray
    shifts: list[sparse.csr_array]
    action: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Holds two passes on the same readings: the `nominal` on perfect links, and the `perturbed` on the scenario's.

    down       whether each node is down
    distorted  whether a link model changes the values in the messages
    adjacency  the graph before any fault, whose shift is divided by `scale`
    """

    network: Network
    step: int
    nominal: Pass
    perturbed: Pass
    down: np.ndarray
    distorted: bool
    adjacency: sparse.csr_array
    scale: float
    positions: np.ndarray | None

    @property
    def shift(self) -> sparse.csr_array:
        """The nominal shift S."""
        return self.nominal.shifts[0]

    @property
    def fixed(self) -> bool:
        """Whether one Ŝ serves every hop."""
        return all(shift is self.perturbed.shifts[0] for shift in self.perturbed.shifts)

    @property
    def input_error(self) -> float:
        """How far the faults moved the network's input, through its sensing."""
        return float(np.linalg.norm(self.perturbed.features - self.nominal.features))

    @cached_property
    def change(self) -> float:
        """How far the faults moved the actions, in the Frobenius norm."""
        return float(np.linalg.norm(self.perturbed.action - self.nominal.action))


@torch.no_grad()
def samples(job: Job, every: int = 1) -> Iterator[Sample]:
    """Samples every so many steps of each of the job's episodes, which run on the scenario's links."""
    for episodes in job.batches():
        faulty = CentralSimulator(replace(job, episodes=episodes))
        perfect = CentralSimulator(replace(job, episodes=episodes, faults=Faults()))
        state, perfect_state = faulty.reset(), perfect.reset()
        for step in range(job.world.steps):
            perfect_state, nominal = perfect.follow(perfect_state, state.world)
            state, perturbed = faulty.step(state)
            if step % every == 0:
                yield from _samples_of_step(job, nominal, perturbed)


def first_episode(job: Job) -> Job:
    return replace(job, episodes=job.episodes[:1])


def with_scale(network: Network, scale: float) -> Network:
    """Gives a network of the same layers for one pass, whose shift is divided by this number."""
    return Network([layer for _, layer in network.stack], Shift(network.shift.kind, scale))


def _samples_of_step(job: Job, nominal: StepLog, perturbed: StepLog) -> Iterator[Sample]:
    """Gives a sample for each episode of a batch, from its step on perfect links and on the scenario's."""
    assert isinstance(job.program, Gnn)
    step = nominal.state.step
    links = nominal.in_range.links
    rows = len(links.receivers)
    starts, _, sender = links.on_host()
    adjacency = sparse.csr_array((links.weights().numpy(), sender, starts), shape=(rows, rows))
    adjacency = adjacency + sparse.diags_array(np.asarray(links.loops))
    scale = np.broadcast_to(np.asarray(nominal.simulator.channel.scale(links, step)), rows)
    down = job.faults.down(perturbed.simulator.rows, step).down.numpy()
    positions = None if links.points is None else projected(links.positions)
    spans = [slice(first, first + job.world.nodes) for first in range(0, rows, job.world.nodes)]
    passes = zip(spans, _passes(nominal, spans), _passes(perturbed, spans), strict=True)
    for span, nominal_pass, perturbed_pass in passes:
        yield Sample(
            network=job.program.network,
            step=step,
            nominal=nominal_pass,
            perturbed=perturbed_pass,
            down=down[span],
            distorted=bool(job.faults.distortions.at(step)),
            adjacency=adjacency[span, span],
            scale=float(scale[span.start]),
            positions=None if positions is None else positions[span],
        )


def _passes(log: StepLog, spans: list[slice]) -> Iterator[Pass]:
    """Gives the pass of the episode in each span of rows. Under `delayed`, its one shift stands for a frozen graph."""
    features, shifts = gnn_inputs(log)
    shifts = shifts or [sparse.csr_array((len(features),) * 2)]
    for span in spans:
        own = [shifts[0][span, span]]
        for whole in shifts[1:]:
            part = whole[span, span]
            own.append(part if (part != own[-1]).nnz else own[-1])
        yield Pass(features[span], own, log.action.numpy()[span])
