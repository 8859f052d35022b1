"""Counts what happened to the messages into a block."""

from functools import cache

import numpy as np

from agents.kernel import kernel
from sim.engines.chunk import COUNTS, FATES, LOG, Table
from sim.engines.selection import Selection
from sim.links.post import Post

LOST = FATES.index("lost")
NONE = np.zeros(0, bool)


class Ledger:
    """Each message is entered once, in the step when it is sent."""

    def __init__(self, logged: Selection) -> None:
        self.logged = logged
        self.entries: list[tuple[int, ...]] = []
        self.log: list[np.ndarray] = []

    def enter(self, post: Post, size: int, patience: int, tardy: str) -> np.ndarray | None:
        """Which messages arrive, or None if all do. One delayed beyond `patience` rounds has the fate `tardy`."""
        sent = links = len(post.links.sender)
        failed = post.lost
        if post.unsent is not None:
            sent -= int(np.count_nonzero(post.unsent))
            failed = post.unsent if failed is None else failed | post.unsent
        travelling = delivered = links - (0 if failed is None else int(np.count_nonzero(failed)))
        arrives = None if failed is None else ~failed
        if (post.delay.max(initial=0) if isinstance(post.delay, np.ndarray) else post.delay) > patience:
            arrives = (np.ones(links, bool) if arrives is None else arrives) & (post.delay <= patience)
            delivered = int(np.count_nonzero(arrives))
        late, in_flight = (travelling - delivered, 0) if tardy == "late" else (0, travelling - delivered)
        self.entries.append((post.step, sent, delivered, sent - travelling, late, in_flight, sent * size))
        if post.step in self.logged.steps and len(chosen := self.logged.among(post.links.receivers)):
            self.log.append(self._rows(post, chosen, patience, tardy))
        return None if delivered == links else arrives

    def flush(self, steps: range) -> tuple[np.ndarray, Table]:
        """The counts [steps, COUNTS] and the logged fates since the last flush."""
        entries = np.array(self.entries, np.int64).reshape(-1, 1 + len(COUNTS))
        counts = np.zeros((len(steps), len(COUNTS)), np.int64)
        np.add.at(counts, entries[:, 0] - steps.start, entries[:, 1:])
        fates = dict(zip(LOG, np.concatenate(self.log).T, strict=True)) if self.log else {}
        self.entries, self.log = [], []
        return counts, fates

    def _rows(self, post: Post, chosen: np.ndarray, patience: int, tardy: str) -> np.ndarray:
        links, delay = post.links, _listed(post.delay) if isinstance(post.delay, int) else post.delay
        if len(post.losses) == 1:
            keys, masks = _listed(post.losses[0][0]), post.losses[0][1][None]
        else:
            keys, masks = (
                _listed(*(key for key, _ in post.losses)),
                np.array([m for _, m in post.losses], bool, ndmin=2),
            )
        ends = (links.receivers.episode, links.receivers.node, links.senders.node, links.starts, links.sender)
        unsent = NONE if post.unsent is None else post.unsent
        return _log(chosen, *ends, keys, masks, unsent, delay, post.step, post.round, patience, FATES.index(tardy))


@cache
def _listed(*numbers: int) -> np.ndarray:
    return np.array(numbers, np.int64)


@kernel
def _log(
    rows: np.ndarray,
    episode: np.ndarray,
    receivers: np.ndarray,
    senders: np.ndarray,
    starts: np.ndarray,
    sender: np.ndarray,
    keys: np.ndarray,
    losses: np.ndarray,
    unsent: np.ndarray,
    delay: np.ndarray,
    step: int,
    round: int,
    patience: int,
    tardy: int,
) -> np.ndarray:
    """[messages, LOG] for the messages into `rows`. `unsent` may be empty, and one delay may serve all links."""
    most = 0
    for i in rows:
        most += starts[i + 1] - starts[i]
    out, n = np.empty((most + 1, 8), np.int32), 0
    for i in rows:
        for link in range(starts[i], starts[i + 1]):
            late = delay[link if len(delay) > 1 else 0]
            cause = -1
            for k in range(len(keys) - 1, -1, -1):
                cause = keys[k] if losses[k, link] else cause
            fate = LOST if cause >= 0 else tardy * (late > patience)
            out[n, 0], out[n, 1], out[n, 2], out[n, 3] = step, round, episode[i], receivers[i]
            out[n, 4], out[n, 5], out[n, 6], out[n, 7] = senders[sender[link]], fate, late, cause
            n += not (len(unsent) and unsent[link])
    return out[:n]
