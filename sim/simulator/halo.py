"""The rows that a block keeps for the nodes of other blocks, which are called ghosts, and how they are filled."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from sim.draws import Rows
from sim.kernels.links import from_ghosts
from sim.linkset import LinkSet
from sim.simulator.transport import Transport


@dataclass(frozen=True)
class Routes:
    """Says which rows cross between a block and its peers. The block's table has its own rows, and then `ghosts` more.

    exports  for each peer, the own rows that go to it
    sources  the peers that send, in the order in which their rows fill the ghosts
    filled   the ghosts that the sources fill, or None for all. No link leads from the rest, and they stay zero.
    inbound  the number of links that come from ghosts
    """

    exports: dict[int, np.ndarray] = field(default_factory=dict)
    sources: Sequence[int] = ()
    ghosts: int = 0
    filled: np.ndarray | None = None
    inbound: int = 0

    def carry(self, transport: Transport, purpose: str, tag: int, own: Sequence[Tensor]) -> list[Tensor]:
        """Extends each tensor of the block's `own` rows with its ghosts."""
        arrays = [values.numpy() for values in own]
        outgoing = {peer: [array.take(rows, axis=0) for array in arrays] for peer, rows in self.exports.items()}
        received = transport.swap(purpose, tag, outgoing, self.sources)
        return [torch.from_numpy(self._table(*parts)) for parts in zip(arrays, *received, strict=True)]

    def _table(self, own: np.ndarray, *received: np.ndarray) -> np.ndarray:
        if self.filled is None:
            return np.concatenate([own, *received])
        table = np.empty((len(own) + self.ghosts, *own.shape[1:]), own.dtype)
        table[: len(own)] = own
        ghosts = table[len(own) :]
        ghosts.fill(0)
        if received:
            ghosts[self.filled] = received[0] if len(received) == 1 else np.concatenate(received)
        return table


NO_ROUTES = Routes()


class Halo:
    """Finds the moving nodes just beyond a block's edge. This is the world's own traffic, which the nodes never see.

    All blocks learn each other's bounding boxes, and those whose boxes are within reach become peers.

    positions  [episodes, nodes, dimensions], of the block's own rows
    reach      [episodes], how far from its box this block needs to know of other nodes
    added      the routes of the links that a model adds, whose senders must be ghosts at any distance
    """

    def __init__(
        self, transport: Transport, rows: Rows, step: int, *, positions: np.ndarray, reach: np.ndarray, added: Routes
    ) -> None:
        self.transport = transport
        own = positions.transpose(2, 0, 1).astype(np.float64, order="C")  # [dimensions, episodes, nodes]
        boxes = np.stack(transport.all_gather("world", step, np.vstack([own.min(2), own.max(2), reach])), 1)
        low, high = np.split(boxes[:-1], 2)  # [dimensions, blocks, episodes]
        reaches = boxes[-1]

        me = transport.block
        apart = _box_distance(low, high, low[:, me, None], high[:, me, None])
        is_peer = (apart <= np.maximum(reaches, reach)).any(1)
        is_peer[[*added.exports, *added.sources]] = True
        is_peer[me] = False
        peers = np.flatnonzero(is_peer)
        apart = _box_distance(own[:, None], own[:, None], low[:, peers, :, None], high[:, peers, :, None])
        needed = apart <= reaches[peers, :, None]
        exports = {peer: np.flatnonzero(mask) for peer, mask in zip(peers.tolist(), needed, strict=True)}
        for peer, added_rows in added.exports.items():
            exports[peer] = np.union1d(exports[peer], added_rows)

        identities = {peer: [rows.episode[chosen], rows.node[chosen]] for peer, chosen in exports.items()}
        ghosts = [Rows.of(rows.seed, *arrays) for arrays in transport.swap("world", step, identities, exports)]
        counts = [len(part) for part in ghosts]
        self.senders = Rows.joined([rows, *ghosts])
        self.ghost_peer = np.repeat(np.arange(len(peers)), counts)  # as a place among the peers
        self.edge = np.flatnonzero(needed.any(0))  # the rows that a peer may hear
        self.first_ghosts = np.cumsum([0, *counts])
        self.routes = Routes(exports, list(exports), sum(counts))

    def extend(self, kinematics: Tensor, step: int) -> Tensor:
        """Adds the ghosts' kinematics below those of the block's own rows."""
        return self.routes.carry(self.transport, "world", step, [kinematics])[0]

    def message_routes(self, links: LinkSet, step: int, mutual: bool) -> Routes:
        """Gives routes on which a message crosses to a peer only if a link leads there.

        Where links are `mutual`, a row is heard by the peers that it hears. Otherwise each peer asks for its rows.
        """
        starts, _, sender = links.on_host()
        peers, ghosts = self.routes.sources, self.routes.ghosts
        edge = self.edge if mutual else np.arange(len(starts) - 1)
        hears, heard, inbound = from_ghosts(starts, sender, edge, self.ghost_peer, len(peers))
        if mutual:
            exports = {peers[k]: edge[hears[k]] for k in np.flatnonzero(hears.any(1)).tolist()}
            return Routes(exports, list(exports), ghosts, filled=heard, inbound=inbound)
        of_each = np.split(heard, np.searchsorted(heard, self.first_ghosts[1:-1]))
        wanted = {peer: [own - first] for peer, own, first in zip(peers, of_each, self.first_ghosts, strict=False)}
        asked = self.transport.swap("world", step, wanted, peers)
        exports = {
            peer: self.routes.exports[peer][rows] for peer, (rows,) in zip(peers, asked, strict=True) if len(rows)
        }
        sources = [peer for peer in peers if len(wanted[peer][0])]
        return Routes(exports, sources, ghosts, filled=heard, inbound=inbound)


def _box_distance(low: np.ndarray, high: np.ndarray, other_low: np.ndarray, other_high: np.ndarray) -> np.ndarray:
    """Gives the distance between boxes whose first axis is the dimension, a little short so that rounding is safe."""
    apart = np.maximum(low - other_high, other_low - high).clip(min=0)
    return np.sqrt(np.square(apart).sum(0)) * (1 - 1e-9)
