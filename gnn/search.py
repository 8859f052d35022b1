"""Searches for the k parts of a graph, links or nodes, whose joint failure does most harm."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations, zip_longest

import numpy as np
from scipy import sparse

Failure = tuple[int, ...]
"""The numbers of some parts, in ascending order."""

GROUPS = 8  # the most that a screening splits a group into
BEAM = 8  # the failures that are extended at each size
BATCH = 12  # the swaps that are tried between looks at the best so far
MOST_TOUCHING = 200


class FailureSearch:
    """Tries at most `runs` failures. `harms` gives the harm of each in a list, which is 0 for no harm.

    `ends` is [parts, nodes], and nonzero where a part touches a node. Parts that touch the same node can do more harm
    together than apart, as the last two links of a node do, so the search tries those more readily.
    """

    def __init__(self, ends: sparse.csr_array, harms: Callable[[list[Failure]], Sequence[float]], runs: int) -> None:
        self.ends = ends
        self.parts_at = sparse.csr_array(ends.T)
        self.harms = harms
        self.runs = runs
        self.known: dict[Failure, float] = {}
        self.singles: list[int] = []  # the parts that were tried alone

    def worst(self, k: int) -> Failure:
        """Tries every failure of k parts if it may. Otherwise it builds on the worst smaller ones, and then swaps."""
        parts = self.ends.shape[0]
        if math.comb(parts, k) <= self.runs:
            self._try(combinations(range(parts), k), self.runs)
            return self._ranked(k)[0]
        self._try_singles(self.runs if k == 1 else self.runs // 2)
        for size in range(2, k + 1):
            stars = self._stars(size)
            beam = BEAM if size > 2 else 3 * BEAM
            grown = (self._grown(failure) for failure in self._ranked(size - 1)[:beam])
            self._try(_in_turns([stars, *grown]), max(1, self._left // (k + 2 - size)))
        self._swap(k)
        return self._ranked(k)[0]

    def _swap(self, k: int) -> None:
        """Spends the runs that are left on replacing one part of the worst failures of k parts."""
        best = 2  # the number of failures that are varied
        while self._left > 0 and best < 4 * self.runs:
            left = self._left
            subsets = dict.fromkeys(subset for one in self._ranked(k)[:best] for subset in combinations(one, k - 1))
            self._try(_in_turns(map(self._grown, subsets)), min(BATCH, left))
            if self._left == left:  # all swaps from these have been tried
                best *= 2

    @property
    def _left(self) -> int:
        return self.runs - len(self.known)

    def _try(self, failures: Iterable[Failure], most: int) -> None:
        """Measures the first failures that are new, up to so many."""
        new: dict[Failure, None] = {}
        for failure in failures:
            if len(new) == most:
                break
            if failure not in self.known:
                new[failure] = None
        self.known |= zip(new, self.harms(list(new)), strict=True)

    def _ranked(self, size: int) -> list[Failure]:
        """Lists the failures of this size that were tried, worst first."""
        return sorted((one for one in self.known if len(one) == size), key=self.known.__getitem__, reverse=True)

    def _try_singles(self, most: int) -> None:
        """Tries each part alone. If they are too many, it fails groups of consecutive parts, and splits the worst."""
        parts = self.ends.shape[0]
        levels = 1 if parts <= most else 1 + math.ceil(math.log(2 * parts / most, GROUPS))
        width = max(2, most // levels)
        groups = np.array_split(np.arange(parts), min(parts, width))
        while True:
            failures = [tuple(group.tolist()) for group in groups]
            self._try(failures, len(failures))
            if all(len(failure) == 1 for failure in failures):
                break
            failures.sort(key=self.known.__getitem__, reverse=True)
            levels = max(1, levels - 1)
            pieces = min(width, max(2, math.ceil(max(map(len, failures)) ** (1 / levels))))
            worst = failures[: width // pieces]
            groups = [piece for one in worst for piece in np.array_split(one, min(len(one), pieces))]
        self.singles = [part for (part,) in self._ranked(1)]

    def _grown(self, failure: Failure) -> Iterator[Failure]:
        """Adds one part to a failure, the most promising first: by turns any part, and one that touches the failure."""
        nodes = self.ends[list(failure)].indices
        touching = np.unique(self.parts_at[nodes].indices)[:MOST_TOUCHING].tolist()
        gains = self._gains(failure)

        def by_promise(parts: Iterable[int]) -> Iterator[Failure]:
            for part in sorted(parts, key=lambda part: gains.get(part, 0), reverse=True):
                if part not in failure:
                    yield tuple(sorted((*failure, part)))

        return _in_turns([by_promise(gains), by_promise(touching)])

    def _gains(self, failure: Failure) -> dict[int, float]:
        """Gives the most harm that each part has been seen to add, alone or to a part of this failure."""
        gains = {part: self.known[part,] for part in self.singles}
        for other, harm in self.known.items():
            if len(other) > len(failure) + 1:
                continue
            added = [part for part in other if part not in failure]
            rest = tuple(part for part in other if part in failure)
            if len(added) == 1 and rest in self.known:
                gains[added[0]] = max(gains.get(added[0], -math.inf), harm - self.known[rest])
        return gains

    def _stars(self, size: int) -> Iterator[Failure]:
        """Gives the failures that take all parts from a node, with those of the worst single part first."""
        alone = np.zeros(self.ends.shape[0])
        alone[self.singles] = [self.known[part,] for part in self.singles]
        nodes = np.flatnonzero(np.diff(self.parts_at.indptr) == size)
        stars = np.sort(self.parts_at[nodes].indices.reshape(-1, size), axis=1)
        return map(tuple, stars[np.argsort(-alone[stars].sum(1), kind="stable")].tolist())


def _in_turns(sources: Iterable[Iterator[Failure]]) -> Iterator[Failure]:
    """Takes one failure from each source in turn, until all are used up."""
    return (failure for turn in zip_longest(*sources) for failure in turn if failure is not None)


def ends_of(pairs: np.ndarray, nodes: int) -> sparse.csr_array:
    """Gives the `ends` of a search for links, which are [links, 2] node numbers."""
    link = np.repeat(np.arange(len(pairs)), 2)
    return sparse.csr_array((np.ones(len(link)), (link, pairs.ravel())), shape=(len(pairs), nodes))
