"""The world's own traffic where nodes move: each block learns the positions just beyond its edge."""

import math

import numpy as np

from sim.draws import Rows
from sim.engines.blocks.routes import Routes, by_peer
from sim.engines.blocks.wire import Wire
from sim.engines.job import Job

MARGIN = 0.5  # of the radius


class Halo:
    """Every so many steps all blocks swap bounding boxes, and those within the radius plus a margin become peers.

    Peers swap their boundary positions each step. Boxes are swapped again before any two nodes could have closed the
    margin. The nodes see none of this.
    """

    def __init__(self, job: Job, rows: Rows, wire: Wire) -> None:
        assert job.world.motion is not None
        self.motion, self.dt, self.rows, self.wire = job.world.motion, job.world.dt, rows, wire
        self.episodes = int(rows.episode[-1] - rows.episode[0]) + 1
        self.due = 0

    def refresh(self, step: int, kinematics: np.ndarray, pinned: Routes) -> None:
        """Choose the peers and the ghosts. The rows that `pinned` exports are ghosts there at any distance."""
        own = kinematics.reshape(self.episodes, -1, 4).astype(np.float64)
        boxes = np.stack(self.wire.share("world", step, np.stack([own.min(1), own.max(1)])))
        low, high = boxes[:, 0], boxes[:, 1]  # [blocks, episodes, 4]
        self.due = step + self._safe_steps(np.hypot(*(high.max(0) - low.min(0))[:, 2:].T).max())
        reach, me = self.motion.radius * (1 + MARGIN), self.wire.block
        near = _apart(low, high, low[me], high[me]).min(1) <= reach
        near[list(pinned.exports)], near[me] = True, False
        exports = {}
        for peer in np.flatnonzero(near).tolist():
            close = (_apart(own, own, low[peer, :, None], high[peer, :, None]) <= reach).ravel()
            close[pinned.exports.get(peer, [])] = True
            exports[peer] = np.flatnonzero(close)
        names = {peer: [self.rows.episode[rows], self.rows.node[rows]] for peer, rows in exports.items()}
        frames = self.wire.swap("world", step, names, exports)
        self.senders = Rows.joined([self.rows, *(Rows.of(self.rows.seed, *frame) for frame in frames)])
        self.peer = np.repeat(np.array(list(exports), np.int64), [len(frame[0]) for frame in frames])
        self.routes = Routes(exports, list(exports), len(self.peer))

    def swap(self, step: int, kinematics: np.ndarray) -> np.ndarray:
        """The kinematics of the own rows and the ghosts."""
        return self.routes.carry(self.wire, "world", step, [kinematics])[0]

    def routes_over(self, receiver: np.ndarray, ghost: np.ndarray) -> Routes:
        """The routes of the messages, given the links from ghosts. Range is mutual, so both ends find the same."""
        exports = by_peer(self.peer[ghost], receiver)
        return Routes(exports, list(exports), len(self.peer), np.unique(ghost))

    def _safe_steps(self, closing_speed: float) -> int:
        """The steps before speed · t + acceleration · t², with two nodes at full thrust, can exceed the margin."""
        margin, push = 0.99 * MARGIN * self.motion.radius, self.motion.acceleration
        seconds = 2 * margin / (closing_speed + math.sqrt(closing_speed**2 + 4 * push * margin))
        return 1 + int(seconds / self.dt)


def _apart(low: np.ndarray, high: np.ndarray, other_low: np.ndarray, other_high: np.ndarray) -> np.ndarray:
    """The distance between boxes in the plane."""
    gap = np.maximum(low - other_high, other_low - high)[..., :2].clip(min=0)
    return np.hypot(gap[..., 0], gap[..., 1])
