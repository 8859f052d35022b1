"""Frames of arrays between blocks."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sim.errors import RunError

PURPOSES = ("messages", "world", "global")

Frame = Sequence[np.ndarray]


@dataclass(slots=True)
class Letter:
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
        for array in arrays:
            self.traffic[purpose] += array.nbytes
        self.post(peer, Letter(self.block, purpose, tag, arrays))

    def receive(self, peer: int, purpose: str, tag: int) -> Frame:
        """The peer's next frame. Its arrays must not be changed."""
        queue = self.queues[peer]
        while not queue:
            letter = self.fetch()
            self.queues[letter.block].append(letter)
        letter = queue.popleft()
        if letter.tag != tag or letter.purpose != purpose:
            raise RunError(f"blocks {peer} and {self.block} are out of step, at {purpose} {tag}")
        return letter.frame

    def swap(self, purpose: str, tag: int, outgoing: Mapping[int, Frame], sources: Iterable[int]) -> list[Frame]:
        for peer, arrays in outgoing.items():
            self.send(peer, purpose, tag, arrays)
        return [self.receive(peer, purpose, tag) for peer in sources]

    def share(self, purpose: str, tag: int, array: np.ndarray) -> list[np.ndarray]:
        """Every block's array, in the order of the blocks.

        Each swap doubles what a block holds (Bruck's method), so it talks to about log₂(blocks) others, not to all.
        """
        held = [array]  # from this block on, and round the end
        while (count := len(held)) < self.blocks:
            before, after = (self.block - count) % self.blocks, (self.block + count) % self.blocks
            held += self.swap(purpose, tag, {before: held[: self.blocks - count]}, [after])[0]
        return held[self.blocks - self.block :] + held[: self.blocks - self.block]
