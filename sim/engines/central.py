"""The `central` engine, which is the reference: matrix products over the whole graph's signal and its history.

It shares the node programs and the link models with the other engines, but no search, routing, buffer or shift.
"""

from collections.abc import Generator
from contextlib import closing
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
import torch
from scipy import sparse
from scipy.spatial import KDTree
from torch import Tensor

from agents.learned import Gnn
from gnn.inbox import Fields
from gnn.shifts import shift_matrix
from sim.draws import Rows
from sim.engines.checkpoint import Checkpoint
from sim.engines.chunks import Chunk, run_chunks
from sim.engines.job import Job
from sim.links.model import DEGREE
from sim.links.post import Post
from sim.linkset import LinkSet
from sim.neighbours import ROUNDING
from sim.simulator.channel import Channel
from sim.simulator.inbox import Reductions, Round
from sim.simulator.step import BlockSimulator, StepLog
from sim.simulator.system import System
from sim.simulator.topology import InRange, batch_adjacency, blocked
from sim.worlds.territory import Motion


def on_central(job: Job, checkpoint: Checkpoint) -> closing[Generator[Chunk]]:
    return closing(run_chunks(job, CentralSimulator, checkpoint))


class CentralSimulator(BlockSimulator):
    """Takes the same step as any other simulator, with the reference's topology and channel."""

    keeps_inboxes = True

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.topology = CentralTopology(system, self.rows)
        self.channel = CentralChannel(system, self.channel.partition)


class CentralTopology:
    """Builds the adjacency matrix anew in every step. The episodes are components of one graph."""

    def __init__(self, system: System, rows: Rows) -> None:
        self.system = system
        self.rows = rows

    def in_range(self, step: int, kinematics: Tensor | None, shared: Fields) -> InRange:
        world = self.system.world
        adjacency = batch_adjacency(self.system, step)
        positions = gaps = None
        if kinematics is not None and world.motion is not None:
            positions = kinematics.chunk(2, 1)[0].double().numpy()
            found = [_moving_links(points, world.motion) for points in np.split(positions, self.rows.episodes)]
            receiver, sender = np.concatenate([ends + k * world.nodes for k, (ends, _) in enumerate(found)], 1)
            near = sparse.csr_array((np.ones(len(sender)), (receiver, sender)), shape=adjacency.shape)
            adjacency = (adjacency + near).astype(bool).astype(np.float64)
            gaps = np.array([gap for _, gap in found])
        elif world.graph is not None and world.graph.positions is not None:
            positions = world.graph.positions[self.rows.node]
        loops = adjacency.diagonal()
        entries = sparse.csr_array(adjacency - sparse.diags_array(loops)).sorted_indices().tocoo()
        links = LinkSet.of(self.rows, self.rows, entries.row, entries.col)
        links.weight = torch.from_numpy(entries.data)
        links.loops = torch.from_numpy(loops)
        if positions is not None:
            links.points, links.dimensions = torch.from_numpy(positions), positions.shape[1]
        if world.motion is not None and world.motion.line_of_sight:
            links = links.without(blocked(world, links, shared))
        return InRange(links, gaps=gaps)


def _moving_links(points: np.ndarray, motion: Motion) -> tuple[np.ndarray, float]:
    """Gives the receivers and senders [2, links] among one episode's points, and the length of the shortest link."""
    tree = KDTree(points)
    if motion.neighbours is None:
        pairs = tree.query_pairs(motion.radius * (1 + ROUNDING), output_type="ndarray").T
        ends = np.concatenate([pairs, pairs[::-1]], 1)
    else:
        furthest = tree.query(points, [min(motion.neighbours + 1, len(points))])[0][:, 0]
        near = tree.query_ball_point(points, furthest * (1 + ROUNDING))
        ends = np.stack([np.repeat(np.arange(len(points)), list(map(len, near))), np.concatenate(near)])
        ends = ends[:, ends[0] != ends[1]]
    squared = np.square(points[ends[0]] - points[ends[1]]).sum(1)
    kept = squared <= motion.radius**2
    if motion.neighbours is not None:
        order = np.lexsort((ends[1], squared, ends[0]))
        rank = np.arange(len(order)) - np.searchsorted(ends[0], ends[0])
        kept[order[rank >= motion.neighbours]] = False
    return ends[:, kept], float(np.sqrt(squared[kept].min(initial=np.inf)))


class PastRound(NamedTuple):
    """The messages that were sent in one `step`, and the `delay` of each, which is −1 if it never arrives."""

    step: int
    table: Fields
    links: LinkSet
    delay: np.ndarray


class CentralChannel(Channel):
    """Keeps the history of all messages in place of a delay buffer, and looks through it for each inbox."""

    empty_buffer = ()

    def deliver(
        self,
        round: Round,
        table: Fields,
        post: Post,
        arriving: LinkSet,
        missing: Tensor | None,
        buffer: tuple[PastRound, ...],
    ) -> tuple[Reductions, tuple[PastRound, ...]]:
        step, hold, rows = round.step, self.system.hold, post.links.receivers
        history = list(buffer)
        if table:
            delay = np.broadcast_to(np.asarray(post.delay if self.delayed else 0), len(post))
            delay = delay if missing is None else np.where(missing.numpy(), -1, delay)
            history.insert(0, PastRound(step, *self.faults.distort(table, post.links, step, round.number), delay))

        # One table has the present signal, as each node knows its own, and below it the history as it was heard.
        senders = [rows]
        found = [[np.zeros(0, int)] * 6]
        for past in history:
            age = step - past.step
            usable = (past.delay >= 0) & (past.delay <= age) & (age - past.delay <= hold)
            _, receiver, sender = past.links.on_host()
            column = sum(map(len, senders)) + sender
            ages = np.full(len(sender), age)
            facts = [receiver, past.links.senders.node[sender], ages - past.delay, ages, column]
            found.append([fact[usable] for fact in (*facts, past.links.weights().numpy())])
            senders.append(past.links.senders)
        receiver, node, held, ages, column, weight = map(np.concatenate, zip(*found, strict=True))
        tables = [past.table for past in history]
        own = table or {
            name: values.new_zeros(len(rows), values.shape[1]) for name, values in (tables or [{}])[0].items()
        }
        stack = {name: torch.cat([one[name] for one in (own, *tables)]) for name in own}

        # Of a sender's messages, a receiver uses the last to arrive, and of those the newest.
        order = np.lexsort((ages, held, node, receiver))
        used = order[np.diff(receiver[order] * self.system.world.nodes + node[order], prepend=-1) > 0]
        heard = LinkSet.of(rows, Rows.joined(senders), receiver[used], column[used])
        heard.weight = torch.from_numpy(weight[used].astype(np.float64))
        still_of_use = tuple(past for past in history if past.step + past.delay.max(initial=-1) + hold > step)
        return CentralInbox(round, stack, heard, torch.from_numpy(ages[used]).int()), still_of_use


class CentralInbox(Reductions):
    """Applies the shift as one sparse matrix."""

    def shift(self, field: str) -> Tensor:
        return torch.from_numpy(self._matrix @ self._table[field].numpy()).to(self._round.system.dtype)

    def applied_shift(self) -> sparse.csr_array:
        """Gives Ŝ [rows, rows] as this round applies it. A message counts for its sender, however old it is."""
        entries = self._matrix.tocoo()
        receivers = self._links.receivers
        first = np.arange(len(receivers)) - receivers.node  # the row of node 0 in each row's episode
        sender = first[entries.row] + self._links.senders.node[entries.col]
        return sparse.csr_array((entries.data, (entries.row, sender)), shape=(len(receivers),) * 2)

    @cached_property
    def _matrix(self) -> sparse.csr_array:
        links, loops = self._links, self._round.nominal.loops
        assert loops is not None
        starts, receiver, sender = links.on_host()
        shape = len(links.receivers), len(links.senders)
        adjacency = sparse.csr_array((links.weights().numpy(), sender, starts), shape=shape)
        adjacency = adjacency + sparse.diags_array(loops.numpy(), shape=shape)
        degree = self._table[DEGREE].double().numpy()[:, 0] if DEGREE in self._table else None
        shift = shift_matrix(adjacency, self._round.system.program.shift.kind, degree)
        plain = shift[receiver.astype(int), sender.astype(int)] if len(links) else np.zeros(0)
        on_links, diagonal = self._scaled_and_reweighed(torch.from_numpy(plain), torch.from_numpy(shift.diagonal()))
        between = sparse.csr_array((on_links.numpy(), sender, starts), shape=shape)
        return between + sparse.diags_array(diagonal.numpy(), shape=shape)


def gnn_inputs(log: StepLog) -> tuple[np.ndarray, list[sparse.csr_array]]:
    """Gives the features X that a GNN took in a step on this engine, and the shift Ŝ of each of its hops.

    Under `delayed` there is one shift, and a network with no hops has none.
    """
    program = log.simulator.system.program
    assert isinstance(program, Gnn)
    features = program.sensing(log.simulator.controller.readings(log.readings), log.inboxes[0]).numpy()
    hops = program.network.hops
    inboxes = cast(list[CentralInbox], log.inboxes[-hops:] if hops else [])
    return features, [inbox.applied_shift() for inbox in inboxes]
