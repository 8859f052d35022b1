"""A block's links on a fixed graph."""

import numpy as np
from scipy import sparse

from sim.draws import Rows
from sim.engines.blocks.placement import NOBODY, Placement
from sim.engines.blocks.routes import Routes, by_peer
from sim.engines.job import Job
from sim.links.linkset import LinkSet


class FixedNeighbourhood:
    """The links and routes change only when a link model reshapes the graph. Each block works out its own."""

    def __init__(self, job: Job, rows: Rows, placement: Placement) -> None:
        self.job, self.rows, self.placement = job, rows, placement
        self.epoch: tuple[int, ...] | None = None

    def at(self, step: int, kinematics: np.ndarray | None) -> tuple[LinkSet, Routes]:
        epoch = self.job.faults.epoch(step)
        if epoch != self.epoch:
            self.epoch, self.found = epoch, self._find(step)
        return self.found

    def _find(self, step: int) -> tuple[LinkSet, Routes]:
        world, rows, owner, nodes = self.job.world, self.rows, self.placement.owner, self.placement.nodes
        first = int(rows.episode[0])
        base = sparse.csr_array((world.nodes, world.nodes)) if world.graph is None else world.graph.matrix
        episodes = range(first, int(rows.episode[-1]) + 1)
        graphs = [self.job.faults.reshape(base, self.job.seed, episode, step) for episode in episodes]
        # In the graph of the whole batch, node v of the batch's episode e has the number e · nodes + v.
        whole = graphs[0] if len(graphs) == 1 else sparse.block_diag(graphs, format="csr")
        number, owners = (rows.episode - first) * world.nodes + rows.node, np.tile(owner, len(graphs))
        alone = len(nodes) == world.nodes

        heard = (whole if alone else whole[number]).tocoo()
        real = (heard.col != number[heard.row]) & (owners[heard.col] != NOBODY)
        receiver, sender, weight = heard.row[real], heard.col[real], heard.data[real]
        ghosts = np.unique(sender[owners[sender] != self.placement.block])
        ghosts = ghosts[np.argsort(owners[ghosts], kind="stable")]
        table, place = np.concatenate([number, ghosts]), np.empty(len(owners), np.int32)
        place[table] = np.arange(len(table))
        senders = rows if alone else Rows.of(rows.seed, first + table // world.nodes, table % world.nodes)

        links, loops = LinkSet.of(rows, senders, receiver, place[sender]), whole.diagonal()[number]
        links.weight, links.loops = (None if (weight == 1).all() else weight), (loops if loops.any() else None)
        if world.graph is not None and world.graph.positions is not None:
            links.positions = world.graph.positions[senders.node]
        if self.placement.wire is None:
            return links, Routes()
        told = whole[:, number].tocoo()
        away = owners[told.row] != self.placement.block
        exports = by_peer(owners[told.row[away]], told.col[away])
        inbound = int(np.count_nonzero(links.sender >= len(rows)))
        return links, Routes(exports, np.unique(owners[ghosts]).tolist(), len(ghosts), inbound)
