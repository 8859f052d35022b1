"""Which rows cross between a block and its peers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sim.engines.blocks.wire import Wire


@dataclass(frozen=True)
class Routes:
    """A block's table has its own rows, and below them `ghosts` rows that stand for other blocks' nodes.

    exports  for each peer, the own rows that go to it
    sources  the peers that send, in the order in which their rows fill the ghosts
    inbound  the number of links from ghosts
    filled   the ghosts that the sources fill; the rest are not heard, and stay zero
    """

    exports: dict[int, np.ndarray] = field(default_factory=dict)
    sources: Sequence[int] = ()
    ghosts: int = 0
    inbound: int = 0
    filled: np.ndarray | None = None

    def carry(self, wire: Wire, purpose: str, tag: int, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The table of each of `arrays`, which hold the own rows."""
        outgoing = {peer: [array.take(rows, axis=0) for array in arrays] for peer, rows in self.exports.items()}
        frames = wire.swap(purpose, tag, outgoing, self.sources)
        if self.filled is None:
            return [np.concatenate(parts) for parts in zip(arrays, *frames, strict=True)]
        tables = []
        for array, *parts in zip(arrays, *frames, strict=True):
            tables.append(table := np.empty((len(array) + self.ghosts, array.shape[1]), array.dtype))
            table[: len(array)], ghosts = array, table[len(array) :]
            ghosts.fill(0)
            if parts:
                ghosts[self.filled] = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return tables


def by_peer(peer: np.ndarray, row: np.ndarray) -> dict[int, np.ndarray]:
    """The distinct rows for each peer, peers and rows both in ascending order."""
    codes = np.unique(peer.astype(np.int64) << 32 | row)
    peers, firsts = np.unique(codes >> 32, return_index=True)
    return dict(zip(peers.tolist(), np.split(codes & 0xFFFFFFFF, firsts[1:]), strict=False))
