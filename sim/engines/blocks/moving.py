"""A block's links where nodes move."""

import numpy as np

from sim.draws import Rows
from sim.engines.blocks import search
from sim.engines.blocks.fixed import FixedNeighbourhood
from sim.engines.blocks.halo import Halo
from sim.engines.blocks.placement import Placement
from sim.engines.blocks.routes import Routes
from sim.engines.job import Job
from sim.links.linkset import LinkSet

SKIN = 0.25  # of the radius
ALONE = Routes()


class MovingNeighbourhood:
    """Keeps the pairs within the radius plus a skin, until some node has moved half the skin against its flock.

    A row's links are in order of the sender's node number, so its sums do not depend on how nodes are placed.
    """

    def __init__(self, job: Job, rows: Rows, placement: Placement) -> None:
        assert job.world.motion is not None
        self.job, self.rows, self.radius = job, rows, job.world.motion.radius
        self.episodes = rows.episodes
        self.halo = None if placement.wire is None else Halo(job, rows, placement.wire)
        self.added = FixedNeighbourhood(job, rows, placement) if job.faults.topologies else None
        self.pinned: LinkSet | None = None
        self.anchor: np.ndarray | None  # where the rows were when the candidates were listed
        self._seat(rows)

    def at(self, step: int, kinematics: np.ndarray | None) -> tuple[LinkSet, Routes]:
        assert kinematics is not None
        pinned, pinned_routes = (None, ALONE) if self.added is None else self.added.at(step, None)
        if self.halo is not None:
            if step >= self.halo.due or pinned is not self.pinned:
                self.halo.refresh(step, kinematics, pinned_routes)
                self._seat(self.halo.senders)
            kinematics = self.halo.swap(step, kinematics)
        stale = pinned is not self.pinned or self.anchor is None or self._strayed(kinematics, self.anchor)
        if stale if self.halo is None else self.halo.together(step, stale):
            self.pinned, self.anchor = pinned, kinematics
            self._list_candidates(kinematics)
        starts, receiver, sender, gaps = search.within(kinematics, self.near, self.always, self.radius, self.episodes)
        links = LinkSet(self.rows, self.senders, starts, receiver, sender, None, None, kinematics, gaps)
        return links, ALONE if self.halo is None else self.halo.routes_over(links)

    def _seat(self, senders: Rows) -> None:
        self.senders, self.episode = senders, senders.episode - self.rows.episode[0]
        self.by_node = np.argsort(self._numbers(senders), kind="stable")
        self.anchor = None

    def _numbers(self, rows: Rows) -> np.ndarray:
        return (rows.episode - self.rows.episode[0]) * self.job.world.nodes + rows.node

    def _strayed(self, kinematics: np.ndarray, anchor: np.ndarray) -> bool:
        return not search.drift(kinematics, anchor, self.episode, self.episodes) < 0.499 * SKIN * self.radius

    def _list_candidates(self, kinematics: np.ndarray) -> None:
        reach = self.radius * (1 + SKIN)
        cells = search.cells(kinematics, self.episode, reach)
        self.near = search.pairs(kinematics, cells, np.argsort(cells), self.by_node, len(self.rows), reach)
        self.always = np.zeros(0, bool)
        if self.pinned is not None:
            self._pin(self.pinned)

    def _pin(self, pinned: LinkSet) -> None:
        """Add the links that a link model holds open at any distance."""

        def coded(links: LinkSet) -> np.ndarray:
            return links.receiver.astype(np.int64) << 32 | self._numbers(links.senders)[links.sender]

        starts, receiver, sender = self.near
        wanted = coded(pinned)
        codes = np.union1d(coded(LinkSet(self.rows, self.senders, starts, receiver, sender)), wanted)
        sender = self.by_node[np.searchsorted(self._numbers(self.senders), codes & 0xFFFFFFFF, sorter=self.by_node)]
        both = LinkSet.of(self.rows, self.senders, codes >> 32, sender)
        self.near, self.always = (both.starts, both.receiver, both.sender), np.isin(codes, wanted)
