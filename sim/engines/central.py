"""The `central` engine, which is the reference: matrix products over the whole graph's signal and its history.

It shares the node programs and the fates of messages with the other engines, but no search, routing, buffer or shift.
"""

from collections.abc import Generator
from contextlib import closing
from functools import cached_property
from typing import cast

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
from sim.linkset import LinkSet
from sim.neighbours import TREE_ERROR
from sim.simulator.buffer import MessageSet, joined_fields
from sim.simulator.channel import Channel
from sim.simulator.inbox import Reductions, RoundContext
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
    """Lists all links anew in every step in which they may change. The episodes are components of one graph."""

    def __init__(self, system: System, rows: Rows) -> None:
        self.system = system
        self.rows = rows
        self.fixed: dict[tuple[int, ...], sparse.coo_array] = {}  # by the link models that reshape it

    def in_range(self, step: int, kinematics: Tensor | None, shared: Fields) -> InRange:
        world = self.system.world
        size = len(self.rows)
        reshapers = self.system.faults.reshapers(step)
        if reshapers not in self.fixed:
            self.fixed = {reshapers: batch_adjacency(self.system, step).sorted_indices().tocoo()}
        fixed = self.fixed[reshapers]
        is_link = (fixed.row != fixed.col) & (fixed.data != 0)
        receiver, sender, weight = fixed.row[is_link], fixed.col[is_link], fixed.data[is_link]
        loops = fixed.diagonal() if fixed.nnz else np.zeros(size)
        positions = gaps = None
        if kinematics is not None and world.motion is not None:
            positions = kinematics.chunk(2, 1)[0].double().numpy()
            near, gaps = _moving_links(positions, self.rows.batch_index, world.motion)
            codes = np.sort(np.concatenate([near[0] * size + near[1], receiver.astype(np.int64) * size + sender]))
            receiver, sender = np.divmod(codes[np.diff(codes, prepend=-1) > 0], size)
            weight = np.ones(len(sender))
            loops = (loops != 0).astype(np.float64)
        elif world.graph is not None and world.graph.positions is not None:
            positions = world.graph.positions[self.rows.node]
        links = LinkSet.of(self.rows, self.rows, receiver, sender)
        links.weight = torch.from_numpy(weight)
        links.loops = torch.from_numpy(loops)
        if positions is not None:
            links.points = torch.from_numpy(positions)
            links.dimensions = positions.shape[1]
        if world.motion is not None and world.motion.line_of_sight:
            links = links.without(blocked(world, links, shared))
        return InRange(links, gaps=gaps)


def _moving_links(points: np.ndarray, episode: np.ndarray, motion: Motion) -> tuple[np.ndarray, np.ndarray]:
    """Gives the receivers and senders [2, links] among the points, and the length of each episode's shortest link."""
    episodes = episode[-1] + 1
    apart = 2 * float(np.linalg.norm(np.ptp(points, axis=0))) + 1  # along one more axis, so that one tree serves all
    spread = np.column_stack([points, apart * episode])
    tree = KDTree(spread, balanced_tree=False)
    if motion.neighbours is None:
        pairs = tree.query_pairs(min(motion.radius * (1 + TREE_ERROR), apart / 2), output_type="ndarray").T
        ends = np.concatenate([pairs, pairs[::-1]], 1)
    else:
        furthest = tree.query(spread, [min(motion.neighbours + 1, len(points) // episodes)])[0][:, 0]
        near = tree.query_ball_point(spread, furthest * (1 + TREE_ERROR))
        ends = np.stack([np.repeat(np.arange(len(points)), list(map(len, near))), np.concatenate(near)])
        ends = ends[:, ends[0] != ends[1]]
    squared = np.sum([np.square(axis[ends[0]] - axis[ends[1]]) for axis in points.T.copy()], 0)
    kept = squared <= motion.radius**2
    if motion.neighbours is not None:
        order = np.lexsort((ends[1], squared, ends[0]))
        rank = np.arange(len(order)) - np.searchsorted(ends[0], ends[0])
        kept[order[rank >= motion.neighbours]] = False
    least = np.full(episodes, np.inf)
    np.minimum.at(least, episode[ends[0]], np.where(kept, squared, np.inf))
    return ends.compress(kept, axis=1), np.sqrt(least)


class CentralChannel(Channel):
    """Keeps the history of all messages, newest first, in place of a delay buffer, and searches it for each inbox."""

    empty_buffer = ()

    def deliver(
        self, context: RoundContext, new: MessageSet, buffer: tuple[MessageSet, ...]
    ) -> tuple[Reductions, tuple[MessageSet, ...]]:
        step = context.step
        hold = self.system.hold
        rows = new.links.receivers
        history = [new, *buffer] if new.table else list(buffer)

        # One table has the present signal, as each node knows its own, and below it the history as it was heard.
        own = context.own
        if history:
            blank = {name: values.new_zeros(len(rows), values.shape[1]) for name, values in history[0].table.items()}
            own = blank | own
        stack = joined_fields([own, *(past.table for past in history)])
        senders = [rows]
        found = [[np.zeros(0, int)] * 6]
        for past in history:
            _, receiver, sender = past.links.on_host()
            held = np.broadcast_to(step - np.asarray(past.due), len(sender))
            ages = np.full(len(sender), step - int(past.sent))
            column = sum(map(len, senders)) + sender
            facts = receiver, past.links.senders.node[sender], held, ages, column, past.links.weights().numpy()
            found.append([fact[(held >= 0) & (held <= hold)] for fact in facts])
            senders.append(past.links.senders)
        receiver, node, held, ages, column, weight = map(np.concatenate, zip(*found, strict=True))

        # Of a sender's messages, a receiver uses the last to arrive, and of those the newest.
        pair = receiver * self.system.world.nodes + node
        order = np.lexsort((ages, held, pair)) if len(history) > 1 else pair.argsort(kind="stable")
        used = order[np.diff(pair[order], prepend=-1) > 0]
        heard = LinkSet.of(rows, Rows.joined(senders), receiver[used], column[used])
        heard.weight = torch.from_numpy(weight[used].astype(np.float64))
        if len(history) == 1 and new.links.points is not None:
            heard.points = new.links.points.repeat(2, 1)
            heard.dimensions = new.links.dimensions
        still_of_use = tuple(past for past in history if np.asarray(past.due).max(initial=-1) + hold > step)
        return CentralInbox(context, stack, heard, torch.from_numpy(ages[used]).int()), still_of_use


class CentralInbox(Reductions):
    """Applies the shift as one sparse matrix."""

    def shift(self, field: str) -> Tensor:
        return torch.from_numpy(self._matrix @ self._as_real(self._table[field]).numpy()).to(self._context.system.dtype)

    def applied_shift(self) -> sparse.csr_array:
        """Gives Ŝ [rows, rows] as this round applies it. A message counts for its sender, however old it is."""
        entries = self._matrix.tocoo()
        receivers = self._links.receivers
        first = np.arange(len(receivers)) - receivers.node  # the row of node 0 in each row's episode
        sender = first[entries.row] + self._links.senders.node[entries.col]
        return sparse.csr_array((entries.data, (entries.row, sender)), shape=(len(receivers),) * 2)

    @cached_property
    def _matrix(self) -> sparse.csr_array:
        links, loops = self._links, self._context.nominal.loops
        assert loops is not None
        starts, receiver, sender = links.on_host()
        shape = len(links.receivers), len(links.senders)
        adjacency = sparse.csr_array((links.weights().numpy(), sender, starts), shape=shape)
        adjacency = _with_diagonal(adjacency, loops)
        degree = self._table[DEGREE].double().numpy()[:, 0] if DEGREE in self._table else None
        shift = shift_matrix(adjacency, self._context.system.program.shift.kind, degree)
        plain = shift[receiver.astype(int), sender.astype(int)] if len(links) else np.zeros(0)
        on_links, diagonal = self._scaled_and_reweighed(torch.from_numpy(plain), torch.from_numpy(shift.diagonal()))
        between = sparse.csr_array((on_links.numpy(), sender, starts), shape=shape)
        return _with_diagonal(between, diagonal)


def _with_diagonal(matrix: sparse.csr_array, diagonal: Tensor) -> sparse.csr_array:
    return matrix + sparse.diags_array(diagonal.numpy(), shape=matrix.shape) if diagonal.any() else matrix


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
