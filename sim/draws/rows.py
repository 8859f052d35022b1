"""Who each row of a tensor is."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import ndtri

from sim.draws import kernels

WORLD = -1  # worlds draw with this key and those below it; link models with keys from 0 up


@dataclass(frozen=True, eq=False)
class Rows:
    """Row k is node `node[k]` in episode `episode[k]`. `memo` keeps whatever depends on that alone."""

    seed: int
    episode: np.ndarray
    node: np.ndarray
    tag: np.ndarray
    memo: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, seed: int, episode: np.ndarray, node: np.ndarray) -> "Rows":
        episode, node = episode.astype(np.int64), node.astype(np.int32)
        return cls(seed, episode, node, kernels.tags(seed, episode, node))

    @classmethod
    def grid(cls, seed: int, episodes: range, nodes: np.ndarray) -> "Rows":
        """All of `nodes` in the first episode, then in the second, and so on."""
        return cls.of(seed, np.repeat(episodes, len(nodes)), np.tile(nodes, len(episodes)))

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        columns = ([part.episode for part in parts], [part.node for part in parts], [part.tag for part in parts])
        episode, node, tag = map(np.concatenate, columns)
        return cls(parts[0].seed, episode, node, tag)

    @property
    def episodes(self) -> int:
        """How many episodes a `grid` has."""
        return int(self.episode[-1] - self.episode[0]) + 1

    def __len__(self) -> int:
        return len(self.node)

    def __getitem__(self, rows: np.ndarray | slice) -> "Rows":
        return Rows(self.seed, self.episode[rows], self.node[rows], self.tag[rows])

    def uniform(self, key: int, columns: int = 1, round: int = 0) -> np.ndarray:
        """[rows, columns], independent draws from [0, 1)."""
        return kernels.row_uniforms(self.tag, key, round, columns)

    def normal(self, key: int, columns: int = 1, round: int = 0) -> np.ndarray:
        return ndtri(self.uniform(key, columns, round).clip(min=2.0**-54))

    def per_episode(self) -> "Rows":
        """Rows whose draws are shared by all nodes of an episode."""
        return Rows.of(self.seed, self.episode, np.full(len(self), -1))

    def sample(self, key: int, count: int, nodes: int) -> np.ndarray:
        """[rows], whether each row is among `count` of its episode's `nodes`, chosen at random."""
        episodes, which = np.unique(self.episode, return_inverse=True)
        limits = np.array([_limit(self.seed, int(episode), key, count, nodes) for episode in episodes])
        return self.uniform(key)[:, 0] < limits[which]


@lru_cache(maxsize=2**16)
def _limit(seed: int, episode: int, key: int, count: int, nodes: int) -> float:
    """The value that exactly `count` of an episode's draws fall below."""
    draws = Rows.grid(seed, range(episode, episode + 1), np.arange(nodes)).uniform(key)[:, 0]
    return float(np.partition(draws, count)[count]) if count < nodes else 1.0
