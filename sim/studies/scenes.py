"""The matrices and inputs that a GNN meets in a run, taken from the central engine as it works."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from scipy import sparse

from agents.learned import Gnn
from agents.program import Readings
from gnn import Network
from gnn.inbox import Fields, Inbox
from sim.draws import Rows
from sim.engines.central import Central, CentralInbox
from sim.engines.job import Job
from sim.engines.nodes import Nodes
from sim.engines.plant import Plant
from sim.runs.comparison import centralized


@dataclass(frozen=True)
class View:
    """One step of one episode, on one set of links. `shifts` has one for each hop, and equal ones are one object."""

    features: np.ndarray
    shifts: list[sparse.csr_array]
    action: np.ndarray


@dataclass(frozen=True)
class Scene:
    """The same readings on perfect links and on the scenario's. `adjacency` and `scale` are those before any fault."""

    network: Network
    step: int
    nominal: View
    perturbed: View
    down: np.ndarray
    distorted: bool
    adjacency: sparse.csr_array
    scale: float
    positions: np.ndarray | None

    @property
    def shift(self) -> sparse.csr_array:
        """S."""
        return self.nominal.shifts[0]

    @property
    def fixed(self) -> bool:
        """Whether one Ŝ serves every hop."""
        return all(shift is self.perturbed.shifts[0] for shift in self.perturbed.shifts)

    @cached_property
    def change(self) -> float:
        return float(np.linalg.norm(self.perturbed.action - self.nominal.action))


class Watched(Central):
    """Keeps the inboxes of the present step."""

    def connect(self, step: int, kinematics: torch.Tensor | None) -> None:
        super().connect(step, kinematics)
        self.inboxes: list[CentralInbox] = []

    def exchange(self, message: Fields) -> Inbox:
        inbox = super().exchange(message)
        assert isinstance(inbox, CentralInbox)
        self.inboxes.append(inbox)
        return inbox


class Viewer:
    """Runs a batch's programs on readings that it is handed."""

    def __init__(self, job: Job, rows: Rows) -> None:
        assert isinstance(job.program, Gnn)
        self.program, self.medium = job.program, Watched(job, rows)
        self.nodes = Nodes(job, self.medium)

    def step(self, step: int, sensed: Fields, kinematics: torch.Tensor | None) -> torch.Tensor:
        self.sensed, self.action = sensed, self.nodes.step(step, sensed, kinematics)
        return self.action

    def views(self, spans: list[slice]) -> Iterator[View]:
        """The last step, for the episode in each span of rows."""
        inboxes, hops = self.medium.inboxes, self.program.network.hops
        features = self.program.sensing(Readings(self.sensed, node=self.nodes.numbers), inboxes[0]).numpy()
        if hops:  # under `delayed` there is one inbox, which stands for the frozen graph
            shifts = [inbox.applied_shift() for inbox in inboxes[-hops:]]
        else:
            shifts = [sparse.csr_array((len(features),) * 2)]
        for span in spans:
            own = [shifts[0][span, span]]
            for whole in shifts[1:]:
                own.append(own[-1] if not ((part := whole[span, span]) != own[-1]).nnz else part)
            yield View(features[span], own, self.action.numpy()[span])


@torch.no_grad()
def scenes(job: Job, every: int = 1) -> Iterator[Scene]:
    """Of every so many steps of each of the job's episodes, which follow the actions on the scenario's links."""
    job, nodes = centralized(job), job.world.nodes
    for episodes in job.batches():
        rows = Rows.grid(job.seed, episodes, np.arange(nodes))
        plant, faulty, perfect = Plant(job, rows), Viewer(job, rows), Viewer(centralized(job, perfect=True), rows)
        spans = [slice(first, first + nodes) for first in range(0, len(rows), nodes)]
        for step in range(job.world.steps):
            sensed = plant.sense(step)
            perfect.step(step, *sensed)
            plant.act(step, faulty.step(step, *sensed), None)
            plant.past.clear()
            if step % every:
                continue
            links, down = perfect.medium.links, job.faults.down(rows, step)[0]
            between = sparse.csr_array((links.weights(), links.sender, links.starts), shape=(len(rows),) * 2)
            adjacency = between + sparse.diags_array(links.loops)
            scale = np.broadcast_to(perfect.medium.scale, len(rows))
            for span, nominal, perturbed in zip(spans, perfect.views(spans), faulty.views(spans), strict=True):
                yield Scene(
                    perfect.program.network,
                    step,
                    nominal,
                    perturbed,
                    down[span],
                    bool(job.faults.distortions.at(step)),
                    adjacency[span, span],
                    float(scale[span.start]),
                    None if links.positions is None else links.positions[span, :2],
                )


def first_episode(job: Job) -> Job:
    return replace(job, episodes=job.episodes[:1])
