"""The world's own traffic where nodes move: each block learns the positions just beyond its edge."""

import math

import numpy as np

from sim.draws import Rows
from sim.engines.blocks import search
from sim.engines.blocks.routes import Routes
from sim.engines.blocks.wire import Wire
from sim.engines.job import Job
from sim.links.linkset import LinkSet

MARGIN, WIDEST = 0.17, 3.0  # of the radius, for one node and at most: a larger block can afford a wider edge
LARGE = 2_000  # nodes in a block


class Halo:
    """Every so many steps all blocks swap bounding boxes, and those within the radius plus a margin become peers.

    Peers swap their boundary positions each step. Boxes are swapped again before any two nodes could have closed the
    margin. The nodes see none of this.
    """

    def __init__(self, job: Job, rows: Rows, wire: Wire) -> None:
        assert job.world.motion is not None
        self.motion, self.dt, self.rows, self.wire = job.world.motion, job.world.dt, rows, wire
        self.episodes = rows.episodes
        self.due, size = 0, job.world.nodes / job.blocks
        self.margin, self.large = self.motion.radius * min(WIDEST, MARGIN * size ** (1 / 3)), size >= LARGE

    def refresh(self, step: int, kinematics: np.ndarray, pinned: Routes) -> None:
        """Choose the peers and the ghosts. The rows that `pinned` exports are ghosts there at any distance."""
        own = kinematics.reshape(self.episodes, -1, 4).transpose(2, 0, 1).astype(np.float64, order="C")
        boxes = np.stack(self.wire.share("world", step, np.stack([own.min(2), own.max(2)], 1)), 2)
        low, high = boxes[:, 0], boxes[:, 1]  # [4, blocks, episodes]
        self.due = step + self._safe_steps(np.hypot(*(high.max(1) - low.min(1))[2:]).max())
        reach, me = self.motion.radius + self.margin, self.wire.block
        near = _apart(low, high, low[:, me, None], high[:, me, None]).min(1) <= reach
        near[list(pinned.exports)], near[me] = True, False
        peers, places = np.flatnonzero(near), own[:2, None]
        close = _apart(places, places, low[:, peers, :, None], high[:, peers, :, None]) <= reach
        exports = {peer: np.flatnonzero(rows) for peer, rows in zip(peers.tolist(), close, strict=True)}
        exports |= {peer: np.union1d(exports[peer], rows) for peer, rows in pinned.exports.items()}
        names = {peer: [self.rows.episode[rows], self.rows.node[rows]] for peer, rows in exports.items()}
        frames = self.wire.swap("world", step, names, exports)
        columns = zip([self.rows.episode, self.rows.node], *frames, strict=True)
        self.senders = Rows.of(self.rows.seed, *map(np.concatenate, columns))
        self.slot = np.repeat(np.arange(len(exports)), [len(frame[0]) for frame in frames])  # of each ghost's peer
        self.edge = np.unique(np.concatenate([np.zeros(0, np.int64), *exports.values()]))
        self.routes = Routes(exports, list(exports), len(self.slot))

    def swap(self, step: int, kinematics: np.ndarray) -> np.ndarray:
        """The kinematics of the own rows and the ghosts."""
        return self.routes.carry(self.wire, "world", step, [kinematics])[0]

    def together(self, step: int, wish: bool) -> bool:
        """Whether this block or, among large ones, a peer wishes for some slow work. All would wait for it anyway."""
        if not self.large:
            return wish
        peers = self.routes.sources
        told = self.wire.swap("world", step, dict.fromkeys(peers, (np.array([wish], np.int32),)), peers)
        return wish or any(frame[0][0] for frame in told)

    def routes_over(self, links: LinkSet) -> Routes:
        """The routes of the messages, given the links. Range is mutual, so both ends find the same."""
        peers = self.routes.sources
        talks, linked, heard = search.across(links.starts, links.sender, self.edge, self.slot, len(peers))
        exports = {peers[k]: self.edge[talks[k]] for k in linked.nonzero()[0].tolist()}
        return Routes(exports, list(exports), len(self.slot), int(linked.sum()), heard.nonzero()[0])

    def _safe_steps(self, closing_speed: float) -> int:
        """The steps before speed · t + acceleration · t², with two nodes at full thrust, can exceed the margin."""
        margin, push = 0.99 * self.margin, self.motion.acceleration
        seconds = 2 * margin / (closing_speed + math.sqrt(closing_speed**2 + 4 * push * margin))
        return 1 + int(seconds / self.dt)


def _apart(low: np.ndarray, high: np.ndarray, other_low: np.ndarray, other_high: np.ndarray) -> np.ndarray:
    """The distance between boxes in the plane."""
    x, y = np.maximum(low[:2] - other_high[:2], other_low[:2] - high[:2]).clip(min=0)
    return np.sqrt(x * x + y * y)
