"""Counts what happened to the messages into a block."""

import numpy as np

from sim.engines.chunk import COUNTS, FATES, Table, stacked
from sim.engines.fate_log import fate_log
from sim.engines.selection import Selection
from sim.links.post import Post

UNLOGGED_LINKS = 100_000


class Ledger:
    """Each message is entered once, in the step when it is sent."""

    def __init__(self, logged: Selection, tardy: str) -> None:
        self.logged, self.tardy = logged, tardy
        self.entries: list[tuple[int, ...]] = []
        self.posts: list[tuple[Post, int]] = []  # yet to be logged, which is quicker done for many at once
        self.log: list[Table] = []
        self.unlogged = 0

    def enter(self, post: Post, size: int, patience: int) -> np.ndarray | None:
        """Which messages arrive, or None if all do. One delayed beyond `patience` rounds has the fate `tardy`."""
        sent = links = len(post.links.sender)
        failed = post.lost
        if post.unsent is not None:
            sent -= int(np.count_nonzero(post.unsent))
            failed = post.unsent if failed is None else failed | post.unsent
        travelling = delivered = links if failed is None else links - int(np.count_nonzero(failed))
        arrives = None if failed is None else ~failed
        if (post.delay if isinstance(post.delay, int) else post.delay.max(initial=0)) > patience:
            arrives = (np.ones(links, bool) if arrives is None else arrives) & (post.delay <= patience)
            delivered = int(np.count_nonzero(arrives))
        self.entries.append((post.step, sent, delivered, sent - travelling, travelling - delivered, sent * size))
        if post.step in self.logged.steps:
            self.posts.append((post, patience))
            self.unlogged += links + len(post.links.starts)
            if self.unlogged > UNLOGGED_LINKS:
                self._catch_up()
        return None if delivered == links else arrives

    def flush(self, steps: range) -> tuple[np.ndarray, Table]:
        """The counts [steps, COUNTS] and the logged fates since the last flush."""
        columns = np.array([COUNTS.index(name) for name in ("sent", "delivered", "lost", self.tardy, "bytes")])
        entries = np.array(self.entries, np.int64).reshape(-1, 1 + len(columns))
        counts = np.zeros((len(steps), len(COUNTS)), np.int64)
        np.add.at(counts, (entries[:, :1] - steps.start, columns), entries[:, 1:])
        self._catch_up()
        log, self.entries, self.log = self.log, [], []
        return counts, log[0] if len(log) == 1 else stacked(log)

    def _catch_up(self) -> None:
        if self.posts:
            self.log.append(fate_log(self.posts, self.logged, FATES.index(self.tardy)))
        self.posts, self.unlogged = [], 0
