"""The reference: whole-graph matrix products over the global signal and its history. No routing, queues or kernels."""

from collections import deque
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from scipy.spatial import KDTree
from torch import Tensor

from gnn.inbox import Fields
from gnn.shifts import shift_matrix
from sim.draws import Rows
from sim.engines.everyone import Everyone
from sim.engines.inbox import Reductions
from sim.engines.job import Job
from sim.engines.medium import Medium, Round
from sim.links.linkset import LinkSet
from sim.links.model import DEGREE
from sim.links.post import Post


class CentralInbox(Reductions):
    """The table stacks the present signal, as each node knows its own, on top of its history as it was heard."""

    def shift(self, field: str) -> Tensor:
        return torch.from_numpy(self._matrix @ self._table[field].numpy()).to(self._round.job.dtype)

    def applied_shift(self) -> sparse.csr_array:
        """Ŝ [rows, rows], as this round applies it. A message counts for its sender, however old it is."""
        entries, receivers = self._matrix.tocoo(), self._links.receivers
        first = np.arange(len(receivers)) - receivers.node  # the row of node 0 in each row's episode
        sender = first[entries.row] + self._links.senders.node[entries.col]
        return sparse.csr_array((entries.data, (entries.row, sender)), shape=(len(receivers),) * 2)

    @cached_property
    def _matrix(self) -> sparse.csr_array:
        links, shape = self._links, (len(self._links.receivers), len(self._links.senders))
        adjacency = sparse.csr_array((links.weights(), links.sender, links.starts), shape=shape)
        if self._round.nominal.loops is not None:
            adjacency = adjacency + sparse.diags_array(self._round.nominal.loops, shape=shape)
        degree = self._table[DEGREE].double().numpy()[:, 0] if DEGREE in self._table else None
        shift = shift_matrix(adjacency, self._round.job.program.shift.kind, degree)
        heard = shift[links.receiver, links.sender] if len(links) else np.zeros(0)
        entries, diagonal = self._finished(heard, shift.diagonal())
        finished = sparse.csr_array((entries, links.sender, links.starts), shape=shape)
        return finished + sparse.diags_array(diagonal, shape=shape)


class Central(Medium):
    """The episodes of a batch are the components of one graph."""

    def __init__(self, job: Job, rows: Rows) -> None:
        super().__init__(job, rows, Everyone(rows, job.world.nodes))
        reach = job.faults.longest_delay + job.hold if self.delayed else 0
        self.history: deque[tuple[Fields, LinkSet, np.ndarray]] = deque(maxlen=reach + 1)

    def in_range(self, step: int, kinematics: np.ndarray | None) -> LinkSet:
        world, episodes = self.job.world, np.unique(self.rows.episode).tolist()
        fixed = sparse.csr_array((world.nodes, world.nodes)) if world.graph is None else world.graph.matrix
        graphs = [self.job.faults.reshape(fixed, self.job.seed, episode, step) for episode in episodes]
        adjacency, gaps = sparse.block_diag(graphs, format="csr"), None
        if kinematics is not None:
            near, gaps = self._within_radius(kinematics[:, :2].astype(np.float64).reshape(len(episodes), -1, 2))
            adjacency = (adjacency + near).astype(bool).astype(np.float64)
        loops = adjacency.diagonal()
        entries = sparse.csr_array(adjacency - sparse.diags_array(loops)).sorted_indices().tocoo()
        positions = kinematics if world.graph is None else world.graph.positions
        if world.graph is not None and positions is not None:
            positions = positions[self.rows.node]
        links = LinkSet.of(self.rows, self.rows, entries.row, entries.col)
        return replace(links, weight=entries.data, loops=loops, positions=positions, gaps=gaps)

    def _within_radius(self, positions: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
        assert self.job.world.motion is not None
        radius, (episodes, nodes, _) = self.job.world.motion.radius, positions.shape
        pairs, gaps = [], np.empty(episodes)
        for episode, points in enumerate(positions):
            near = KDTree(points).query_pairs(radius * (1 + 1e-9), output_type="ndarray")
            squared = np.square(points[near[:, 0]] - points[near[:, 1]]).sum(1)
            pairs.append(near[squared <= radius**2] + episode * nodes)
            gaps[episode] = np.sqrt(squared.min(initial=radius**2))
        ends = np.concatenate(pairs).T
        upper = sparse.csr_array((np.ones(ends.shape[1]), ends), shape=(episodes * nodes,) * 2)
        return upper + upper.T, gaps

    def deliver(self, round: Round, post: Post, arrives: np.ndarray | None) -> CentralInbox:
        table, links = self.job.faults.distort(round.own, post.links, round.step, round.number)
        delay = np.broadcast_to(post.delay if self.delayed else 0, len(post))
        self.history.appendleft((table, links, delay if arrives is None else np.where(arrives, delay, -1)))
        senders, columns = [self.rows], []
        for age, (_, links, delay) in enumerate(self.history):
            usable = (delay >= 0) & (delay <= age) & (age - delay <= self.job.hold)
            column, node = sum(map(len, senders)) + links.sender, links.senders.node[links.sender]
            facts = [links.receiver, node, age - delay, np.full(len(links), age), column, links.weights()]
            columns.append([fact[usable] for fact in facts])
            senders.append(links.senders)
        receiver, node, held, ages, column, weight = map(np.concatenate, zip(*columns, strict=True))
        # Of a sender's messages, a receiver uses the last to arrive, and of those the newest.
        order = np.lexsort((ages, held, node, receiver))
        used = order[np.diff(receiver[order].astype(np.int64) * self.job.world.nodes + node[order], prepend=-1) > 0]
        heard = replace(LinkSet.of(self.rows, Rows.joined(senders), receiver[used], column[used]), weight=weight[used])
        tables = list(zip([round.own, *(past for past, _, _ in self.history)], map(len, senders), strict=True))
        stack = {  # a step in which nothing was said has rows that no link reads
            name: torch.cat([table[name] if table else like.new_zeros(rows, like.shape[1]) for table, rows in tables])
            for name, like in next((table for table, _ in tables if table), {}).items()
        }
        return CentralInbox(round, stack, heard, ages[used].astype(np.int32))
