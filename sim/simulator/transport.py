"""How the nodes are divided into blocks, and how blocks send each other arrays."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sim.errors import RunError

PURPOSES = ("messages", "world", "global")
NOBODY = -1


@dataclass(slots=True)
class Frame:
    """Carries arrays from a `block` to a peer. `tag` is the round or the step that they belong to."""

    block: int
    purpose: str
    tag: int
    arrays: Sequence[np.ndarray]


class Transport:
    """Connects one block to the others. Frames from one peer arrive in order, and are queued until they are needed.

    `traffic` counts the bytes that were sent for each purpose.
    """

    def __init__(self, block: int, blocks: int) -> None:
        self.block = block
        self.blocks = blocks
        self.queues: dict[int, deque[Frame]] = defaultdict(deque)
        self.traffic: Counter[str] = Counter()

    def post(self, peer: int, frame: Frame) -> None:
        """Starts a frame on its way, without waiting."""
        raise NotImplementedError

    def fetch(self) -> Frame:
        """Waits for the next frame, from any peer."""
        raise NotImplementedError

    def send(self, peer: int, purpose: str, tag: int, arrays: Sequence[np.ndarray]) -> None:
        for array in arrays:
            self.traffic[purpose] += array.nbytes
        self.post(peer, Frame(self.block, purpose, tag, arrays))

    def receive(self, peer: int, purpose: str, tag: int) -> Sequence[np.ndarray]:
        """Waits for the peer's next arrays, which must not be changed."""
        queue = self.queues[peer]
        while not queue:
            frame = self.fetch()
            self.queues[frame.block].append(frame)
        frame = queue.popleft()
        if frame.tag != tag or frame.purpose != purpose:
            raise RunError(f"blocks {peer} and {self.block} are out of step, at {purpose} {tag}")
        return frame.arrays

    def swap(
        self, purpose: str, tag: int, outgoing: Mapping[int, Sequence[np.ndarray]], sources: Iterable[int]
    ) -> list[Sequence[np.ndarray]]:
        """Sends each peer its `outgoing` arrays, and then waits for those of each of `sources`."""
        for peer, arrays in outgoing.items():
            self.send(peer, purpose, tag, arrays)
        return [self.receive(peer, purpose, tag) for peer in sources]

    def all_gather(self, purpose: str, tag: int, array: np.ndarray) -> list[np.ndarray]:
        """Gives every block's array, in the order of the blocks.

        Each swap doubles what a block holds (Bruck's method), so it talks to about log₂(blocks) others, not to all.
        """
        held = [array]  # the arrays of this block and of those after it, going round at the end
        while (count := len(held)) < self.blocks:
            before, after = (self.block - count) % self.blocks, (self.block + count) % self.blocks
            held += self.swap(purpose, tag, {before: held[: self.blocks - count]}, [after])[0]
        return held[self.blocks - self.block :] + held[: self.blocks - self.block]


@dataclass(frozen=True)
class Partition:
    """Says which block steps which node, as the block number `block` sees it.

    owner      [nodes], the block of each node, or NOBODY for a node that is left out
    transport  leads to the other blocks, or is None if there are none
    """

    owner: np.ndarray
    block: int = 0
    transport: Transport | None = None

    @classmethod
    def whole(cls, nodes: int) -> "Partition":
        return cls(np.zeros(nodes, np.int32))

    @property
    def nodes(self) -> np.ndarray:
        """The numbers of this block's nodes."""
        return np.flatnonzero(self.owner == self.block)

    def all_gather(self, purpose: str, tag: int, array: np.ndarray) -> list[np.ndarray]:
        return [array] if self.transport is None else self.transport.all_gather(purpose, tag, array)
