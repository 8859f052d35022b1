"""What carries messages between nodes. The nodes see only the inboxes that it makes."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gnn.inbox import Fields, Inbox
from gnn.shifts import shift_matrix
from gnn.spectrum import spectral_radii
from sim.draws import Rows
from sim.engines.bookmark import Bookmark
from sim.engines.chunk import Snapshot
from sim.engines.everyone import Everyone
from sim.engines.job import Job
from sim.engines.ledger import Ledger
from sim.links.linkset import LinkSet
from sim.links.model import DEGREE
from sim.links.post import Post


@dataclass(slots=True)
class Round:
    """What an inbox needs beside its messages. `scale` is a number, or one for each row."""

    job: Job
    everyone: Everyone
    step: int
    number: int
    own: Fields
    nominal: LinkSet
    scale: np.ndarray | float


class Medium:
    """Decides and counts each round's fates. Its subclasses find the links and deliver the messages."""

    def __init__(self, job: Job, rows: Rows, everyone: Everyone) -> None:
        self.job, self.rows, self.everyone = job, rows, everyone
        self.delayed, self.normalized = job.program.schedule == "delayed", job.program.shift.kind == "normalized"
        self.ledger = Ledger(job.fates, "in_flight" if self.delayed else "late")
        self.step = self.round = 0

    def connect(self, step: int, kinematics: Tensor | None) -> None:
        """Find who is in range during this step."""
        self.step = step
        values = None if kinematics is None else kinematics.numpy(force=kinematics.requires_grad)
        self.links = self.in_range(step, values)
        self.scale = self._spectral_scale() if self.job.scale is None else self.job.scale

    def exchange(self, message: Fields) -> Inbox:
        """One round: each row's message goes to its neighbours, and each row gets an inbox."""
        job, step = self.job, self.step
        if message and self.normalized:
            message = message | {DEGREE: torch.from_numpy(self.links.degree()).to(job.dtype)[:, None]}
        round = Round(job, self.everyone, step, self.round, message, self.links, self.scale)
        if not message:
            return self.deliver(round, Post(self.links, step, self.round), np.zeros(len(self.links), bool))
        post = job.faults.decide(self.links, step, self.round, self.delayed)
        patience = job.world.steps - 1 - step if self.delayed else job.wait
        arrives = self.ledger.enter(post, job.faults.message_bytes(message, step), patience)
        self.round += 1 + job.wait
        return self.deliver(round, post, arrives)

    def save(self) -> Snapshot:
        return {}

    def restore(self, bookmark: Bookmark) -> None:
        self.round = bookmark.rounds

    def in_range(self, step: int, kinematics: np.ndarray | None) -> LinkSet:
        raise NotImplementedError

    def deliver(self, round: Round, post: Post, arrives: np.ndarray | None) -> Inbox:
        """`arrives` says which of the post's messages will arrive, now or later; None for all."""
        raise NotImplementedError

    def _spectral_scale(self) -> np.ndarray:
        """[rows], the spectral radius of each row's whole graph, or 1 where that is 0."""
        links, rows, nodes = self.links, self.rows, self.job.world.nodes
        episode = rows.episode - rows.episode[0]
        first = episode[links.receiver] * nodes
        mine = np.stack([first + rows.node[links.receiver], first + links.senders.node[links.sender]], 1)
        pairs, episodes = np.concatenate(self.everyone.share(mine, self.step)), int(episode[-1]) + 1
        adjacency = sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(episodes * nodes,) * 2)
        radii = spectral_radii(shift_matrix(adjacency, self.job.program.shift.kind), episodes)
        return np.where(radii > 0, radii, 1.0)[episode]
