"""Randomness without state: a draw is a hash of the seed, the episode, a key, the round and the node.

So a draw is the same on every engine, at every actor count and however episodes are batched.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import ndtri

from sim.kernels import hashing
from sim.kernels.links import gather

WORLD = -1  # worlds draw with this key and those below it, and link models with keys from 0 up

# The first episodes of validation and of training. A run's own episodes stay below 2³¹, and never meet these.
VALIDATION = 2**32
TRAINING = 2**40


@dataclass(frozen=True, eq=False)
class Rows:
    """Says who each row of a tensor is: row k is the node `node[k]` in the episode `episode[k]`.

    `tag` is each row's hash, from which its draws follow. `memo` is a cache for whatever depends on the rows alone.
    The links into these rows are kept on the `device`.
    """

    seed: int
    episode: np.ndarray
    node: np.ndarray
    tag: np.ndarray
    device: str = "cpu"
    memo: dict[Any, Any] = field(default_factory=dict, repr=False)
    _length: int = field(init=False, repr=False)

    @classmethod
    def of(cls, seed: int, episode: np.ndarray, node: np.ndarray) -> "Rows":
        episode, node = episode.astype(np.int64), node.astype(np.int32)
        return cls(seed, episode, node, hashing.tags(seed, episode, node))

    @classmethod
    def grid(cls, seed: int, episodes: range, nodes: np.ndarray) -> "Rows":
        """Has all of `nodes` in the first episode, then all of them in the second, and so on."""
        return cls.of(seed, np.repeat(episodes, len(nodes)), np.tile(nodes, len(episodes)))

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        episode = np.concatenate([part.episode for part in parts])
        node = np.concatenate([part.node for part in parts])
        return cls(parts[0].seed, episode, node, np.concatenate([part.tag for part in parts]))

    def on(self, device: str) -> "Rows":
        """Gives the same rows, for links that are kept on this device."""
        return Rows(self.seed, self.episode, self.node, self.tag, device)

    def __len__(self) -> int:
        return self._length

    def __post_init__(self) -> None:
        object.__setattr__(self, "_length", len(self.node))  # a compiled step must not touch the arrays

    def __getitem__(self, rows: np.ndarray | slice) -> "Rows":
        return Rows(self.seed, self.episode[rows], self.node[rows], self.tag[rows], self.device)

    def __reduce__(self) -> tuple[type, tuple]:
        """Leaves the cache out of a pickle."""
        return Rows, (self.seed, self.episode, self.node, self.tag, self.device)

    def take(self, rows: np.ndarray) -> "Rows":
        """Gives the rows with these numbers, more quickly than indexing does."""
        return Rows(self.seed, gather(self.episode, rows), gather(self.node, rows), gather(self.tag, rows), self.device)

    @property
    def episodes(self) -> int:
        """The number of episodes in a `grid`."""
        if "episodes" not in self.memo:
            self.memo["episodes"] = int(self.episode[-1] - self.episode[0]) + 1
        return self.memo["episodes"]

    @property
    def batch_index(self) -> np.ndarray:
        """The place [rows] of each row's episode in its batch, by which a shared field of the state is indexed."""
        if "batch_index" not in self.memo:
            self.memo["batch_index"] = self.episode - self.episode[0]
        return self.memo["batch_index"]

    def per_episode(self) -> "Rows":
        """Gives as many rows, but with draws that all nodes of an episode share."""
        return Rows.of(self.seed, self.episode, np.full(len(self), -1))

    def shared(self) -> "Rows":
        """Gives one row for each episode, for drawing the shared fields of a state."""
        return Rows.grid(self.seed, range(self.episode[0], self.episode[-1] + 1), np.array([-1]))

    def uniform(self, key: int, columns: int = 1, round: int = 0) -> np.ndarray:
        """Draws [rows, columns] independently from [0, 1). The same key and round give the same numbers again."""
        if not isinstance(key, int | np.integer):
            raise TypeError(f"the key of a draw is a whole number, such as WORLD or WORLD - 1, not {key!r:.60}")
        return hashing.row_uniforms(self.tag, key, round, columns)

    def normal(self, key: int, columns: int = 1, round: int = 0) -> np.ndarray:
        return ndtri(self.uniform(key, columns, round).clip(min=2.0**-54))

    def sample(self, key: int, count: int, nodes: int) -> np.ndarray:
        """Chooses `count` of each episode's `nodes` at random, and says whether each row is among them."""
        episodes, which = np.unique(self.episode, return_inverse=True)
        limits = np.array([_limit(self.seed, int(episode), key, count, nodes) for episode in episodes])
        return self.uniform(key)[:, 0] < limits[which]


@lru_cache(maxsize=2**16)
def _limit(seed: int, episode: int, key: int, count: int, nodes: int) -> float:
    """Gives the value that exactly `count` of an episode's draws fall below."""
    draws = Rows.grid(seed, range(episode, episode + 1), np.arange(nodes)).uniform(key)[:, 0]
    return float(np.partition(draws, count)[count]) if count < nodes else 1.0
