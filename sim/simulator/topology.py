"""Who is in range of whom: on a fixed graph, or among nodes that move."""

from typing import NamedTuple, Protocol

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gnn.inbox import Fields
from sim import neighbours
from sim.draws import Rows
from sim.linkset import LinkSet
from sim.simulator.halo import NO_ROUTES, Halo, Routes
from sim.simulator.system import System
from sim.simulator.transport import NOBODY, Partition
from sim.worlds.world import World

SKIN = 0.25  # as a share of the radius

Gaps = np.ndarray | Tensor | None


class InRange(NamedTuple):
    """The `links` into a block in one step, and the `routes` of those that come from other blocks.

    `gaps` [episodes] is the least distance from one of the block's nodes to any other, or infinity if none is in range.
    """

    links: LinkSet
    routes: Routes = NO_ROUTES
    gaps: Gaps = None


class LinkFinder(Protocol):
    """Any topology. It may keep a cache, on which no result depends."""

    def in_range(self, step: int, kinematics: Tensor | None, shared: Fields) -> InRange: ...


class FixedTopology:
    """The links of the world's graph. They change only when a link model reshapes it."""

    def __init__(self, system: System, rows: Rows, partition: Partition) -> None:
        self.system = system
        self.rows = rows
        self.partition = partition
        self.reshapers: tuple[int, ...] | None = None

    def in_range(self, step: int, kinematics: Tensor | None, shared: Fields) -> InRange:
        reshapers = self.system.faults.reshapers(step)
        if reshapers != self.reshapers:
            self.found = self._block_of(batch_adjacency(self.system, step))
            self.reshapers = reshapers
        return self.found

    def _block_of(self, adjacency: sparse.csr_array) -> InRange:
        world = self.system.world
        rows = self.rows
        block = self.partition.block
        number = rows.batch_index * world.nodes + rows.node  # each row's place in the adjacency matrix
        owner = np.tile(self.partition.owner, rows.episodes)
        has_all = len(rows) == len(owner)

        heard = (adjacency if has_all else adjacency[number]).tocoo()
        is_link = (heard.col != number[heard.row]) & (owner[heard.col] != NOBODY) & (heard.data != 0)
        receiver = heard.row[is_link]
        sender = heard.col[is_link]
        weight = heard.data[is_link]
        ghosts = np.unique(sender[owner[sender] != block])
        ghosts = ghosts[np.argsort(owner[ghosts], kind="stable")]
        table = np.concatenate([number, ghosts])
        place = np.empty(len(owner), np.int32)
        place[table] = np.arange(len(table))
        senders = rows if has_all else Rows.of(rows.seed, rows.episode[0] + table // world.nodes, table % world.nodes)

        links = LinkSet.of(rows, senders, receiver, place[sender])
        loops = adjacency.diagonal()[number]
        if (weight != 1).any():
            links.weight = torch.from_numpy(weight).to(rows.device)
        if loops.any():
            links.loops = torch.from_numpy(loops).to(rows.device)
        if world.graph is not None and world.graph.positions is not None:
            links.points = torch.from_numpy(world.graph.positions[senders.node]).to(rows.device)
            links.dimensions = links.points.shape[1]
        if self.partition.transport is None:
            return InRange(links)
        told = adjacency[:, number].tocoo()
        elsewhere = (owner[told.row] != block) & (told.data != 0)
        exports = _by_peer(owner[told.row[elsewhere]], told.col[elsewhere])
        inbound = int(np.count_nonzero(owner[sender] != block))
        return InRange(links, Routes(exports, np.unique(owner[ghosts]).tolist(), len(ghosts), inbound=inbound))


def _by_peer(peer: np.ndarray, row: np.ndarray) -> dict[int, np.ndarray]:
    """Groups the distinct rows by their peer, with peers and rows both in ascending order."""
    codes = np.unique(peer.astype(np.int64) << 32 | row)
    peers, firsts = np.unique(codes >> 32, return_index=True)
    return dict(zip(peers.tolist(), np.split(codes & 0xFFFFFFFF, firsts[1:]), strict=False))


def batch_adjacency(system: System, step: int) -> sparse.csr_array:
    """Gives the fixed graph of each episode, as the link models reshape it, down the diagonal of one matrix.

    Where nodes move, it holds only the links that a model adds.
    """
    adjacency = system.world.adjacency
    graphs = [system.faults.reshape(adjacency(episode), system.seed, episode, step) for episode in system.episodes]
    return graphs[0] if len(graphs) == 1 else sparse.block_diag(graphs, format="csr")


class MovingTopology:
    """The links that the world's `Motion` describes, and those that a link model adds at any distance."""

    def __init__(self, system: System, rows: Rows, partition: Partition) -> None:
        self.world = system.world
        assert self.world.motion is not None
        self.motion = motion = self.world.motion
        self.search = NeighbourSearch(rows, partition, motion.radius, motion.neighbours)
        self.fixed = FixedTopology(system, rows, partition) if system.faults.topologies else None
        self.mutual = not (motion.neighbours or motion.line_of_sight or self.fixed)

    def in_range(self, step: int, kinematics: Tensor | None, shared: Fields) -> InRange:
        assert kinematics is not None
        added = None if self.fixed is None else self.fixed.in_range(step, None, shared)
        links, gaps = self.search.find(step, kinematics, added)
        if self.motion.line_of_sight:
            links = links.without(blocked(self.world, links, shared))
        halo = self.search.halo
        return InRange(links, NO_ROUTES if halo is None else halo.message_routes(links, step, self.mutual), gaps)


def blocked(world: World, links: LinkSet, shared: Fields) -> Tensor:
    """Says whether each link is out of the line of sight."""
    positions = links.positions
    episode = links.at_receiver(links.receivers.batch_index)
    return ~world.in_sight(shared, episode, positions[links.sender], positions[links.receiver])


class NeighbourSearch:
    """Finds, for each of a block's rows, the nodes within a `radius`, and at most the nearest `count` of those.

    It keeps a list of candidates within the radius plus a skin. The list serves until two nodes may have closed the
    skin, whichever blocks they are in. The nearest are searched for anew in every step.
    """

    def __init__(self, rows: Rows, partition: Partition, radius: float, count: int | None = None) -> None:
        self.rows = rows
        self.episodes = rows.episodes
        self.transport = partition.transport
        self.radius = radius
        self.count = None if count is None else max(1, min(count, len(partition.owner) - 1))
        self.halo: Halo | None = None
        self.listed_points: Tensor  # the kinematics, with the ghosts', from which the candidates were last listed
        self.anchor: Tensor | None = None  # the kinematics for which the candidates were listed
        self.added: InRange | None = None
        self.is_added: Tensor | None = None  # which candidates a link model added

    def find(self, step: int, kinematics: Tensor, added: InRange | None = None) -> tuple[LinkSet, np.ndarray]:
        """Gives the links, with those that a link model `added` at any distance, and the `gaps` of an `InRange`."""
        if kinematics.requires_grad:
            kinematics = kinematics.detach()
        points = kinematics
        if self.refresh(step, kinematics, added):
            points = self.listed_points
        elif self.halo is not None:
            points = self.halo.extend(kinematics, step)
        dimensions = kinematics.shape[1] // 2
        return neighbours.within_radius(points, dimensions, self.candidates, self.radius, self.is_added, self.episodes)

    def refresh(self, step: int, kinematics: Tensor, added: InRange | None = None) -> bool:
        """Lists the `candidates` anew if they may be stale, and says whether it did."""
        if added is self.added and not self._may_have_closed_skin(step, kinematics):
            return False
        dimensions = kinematics.shape[1] // 2
        self.listed_points = kinematics
        if self.transport is not None:
            positions = kinematics.numpy()[:, :dimensions].reshape(self.episodes, -1, dimensions)
            reach = self._reach(kinematics, dimensions)
            routes = NO_ROUTES if added is None else added.routes
            self.halo = Halo(self.transport, self.rows, step, positions=positions, reach=reach, added=routes)
            self.listed_points = self.halo.extend(kinematics, step)
        self._list_candidates(self.listed_points, dimensions, added)
        self.anchor = kinematics.clone()
        return True

    def _may_have_closed_skin(self, step: int, kinematics: Tensor) -> bool:
        if self.anchor is None or self.count:
            return True
        furthest, common = neighbours.drift(kinematics, self.anchor, kinematics.shape[1] // 2, self.episodes)
        if self.transport is not None:
            reports = np.array(self.transport.all_gather("world", step, np.append(common, furthest)))
            commons = reports[:, :-1].reshape(-1, *common.shape)
            between_blocks = np.sqrt(np.square(commons - commons.mean(0)).sum(2).max(1))
            furthest = (reports[:, -1] + between_blocks).max()
        return not furthest < 0.499 * SKIN * self.radius

    def _reach(self, kinematics: Tensor, dimensions: int) -> np.ndarray:
        """Gives the distance [episodes] beyond which no row of this block can have a candidate."""
        if not self.count:
            return np.full(self.episodes, self.radius * (1 + SKIN))
        if len(self.rows) // self.episodes <= self.count:
            return np.full(self.episodes, self.radius)
        among_own = neighbours.nearest(kinematics, dimensions, self.rows, self.rows, self.count)
        among_own.points = kinematics
        among_own.dimensions = dimensions
        return among_own.lengths().view(self.episodes, -1).amax(1).clamp(max=self.radius).numpy()

    def _list_candidates(self, points: Tensor, dimensions: int, added: InRange | None) -> None:
        senders = self.rows if self.halo is None else self.halo.senders
        if self.count:
            self.candidates = neighbours.nearest(points, dimensions, self.rows, senders, self.count)
        else:
            self.candidates = neighbours.within_reach(points, dimensions, self.rows, senders, self.radius * (1 + SKIN))
        self.added = added
        if added is not None:
            self.candidates, self.is_added = _union(self.candidates, added.links)


def _union(links: LinkSet, more: LinkSet) -> tuple[LinkSet, Tensor]:
    """Adds `more` links, whose senders must be among those of `links`. Also gives the mask of where they stand."""

    def codes_of(some: LinkSet) -> np.ndarray:
        _, receiver, sender = some.on_host()
        return receiver.astype(np.int64) << 32 | some.senders.node[sender]

    added = codes_of(more)
    codes = np.union1d(codes_of(links), added)
    receiver, node = codes >> 32, codes & 0xFFFFFFFF
    known = links.senders.batch_index << 32 | links.senders.node
    order = np.argsort(known)
    sender = order[np.searchsorted(known, links.receivers.batch_index[receiver] << 32 | node, sorter=order)]
    return LinkSet.of(links.receivers, links.senders, receiver, sender), torch.from_numpy(np.isin(codes, added))
