"""Frames of arrays between blocks."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sim.errors import RunError

PURPOSES = ("messages", "world", "global")

Frame = Sequence[np.ndarray]


class Letter(NamedTuple):
    """`tag` is the round or the step that the frame belongs to."""

    block: int
    purpose: str
    tag: int
    frame: Frame


class Wire:
    """One block's end. Frames from one peer arrive in order, so a peer that runs ahead just waits in its queue."""

    def __init__(self, block: int, blocks: int) -> None:
        self.block, self.blocks = block, blocks
        self.queues: dict[int, deque[Letter]] = defaultdict(deque)
        self.traffic: Counter[str] = Counter()

    def post(self, peer: int, letter: Letter) -> None:
        raise NotImplementedError

    def fetch(self) -> Letter:
        """Wait for the next letter, from any peer."""
        raise NotImplementedError

    def send(self, peer: int, purpose: str, tag: int, arrays: Frame) -> None:
        self.traffic[purpose] += sum([array.nbytes for array in arrays])
        self.post(peer, Letter(self.block, purpose, tag, arrays))

    def receive(self, peer: int, purpose: str, tag: int) -> Frame:
        """The peer's next frame. Its arrays must not be changed."""
        while not self.queues[peer]:
            letter = self.fetch()
            self.queues[letter.block].append(letter)
        letter = self.queues[peer].popleft()
        if (letter.purpose, letter.tag) != (purpose, tag):
            raise RunError(f"blocks {peer} and {self.block} are out of step, at {purpose} {tag}")
        return letter.frame

    def swap(self, purpose: str, tag: int, outgoing: Mapping[int, Frame], sources: Iterable[int]) -> list[Frame]:
        for peer, arrays in outgoing.items():
            self.send(peer, purpose, tag, arrays)
        return [self.receive(peer, purpose, tag) for peer in sources]

    def share(self, purpose: str, tag: int, array: np.ndarray) -> list[np.ndarray]:
        """Every block's array, in the order of the blocks."""
        others = [peer for peer in range(self.blocks) if peer != self.block]
        arrays = [frame[0] for frame in self.swap(purpose, tag, dict.fromkeys(others, (array,)), others)]
        return [*arrays[: self.block], array, *arrays[self.block :]]
