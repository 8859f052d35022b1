"""Writes out what happened to each message, for the record."""

from functools import cache

import numpy as np

from agents.kernel import kernel
from sim.engines.chunk import FATES, LOG, Table
from sim.engines.selection import Selection
from sim.links.post import Post

LOST = FATES.index("lost")
NO_MASK = np.zeros(0, bool)


def fate_log(posts: list[tuple[Post, int]], logged: Selection, tardy: int) -> Table:
    """The messages into the `logged` rows. Each post comes with the delay beyond which a fate is `tardy`."""
    receivers = posts[0][0].links.receivers
    if not len(rows := logged.among(receivers)):
        return {}
    first, end = int(rows[0]), int(rows[-1]) + 1
    most = sum([post.links.starts.item(end) - post.links.starts.item(first) for post, _ in posts])
    log, filled = np.empty((len(LOG), most + 1), np.int32), 0
    for post, patience in posts:
        links, losses, unsent = post.links, post.losses, NO_MASK if post.unsent is None else post.unsent
        ends = receivers.episode, receivers.node, links.senders.node, links.starts, links.sender
        keys, masks = _listed(*[key for key, _ in losses]), _stacked([mask for _, mask in losses])
        delay = _listed(post.delay) if isinstance(post.delay, int) else post.delay
        filled = _write(log, filled, rows, *ends, keys, masks, unsent, delay, post.step, post.round, patience, tardy)
    return dict(zip(LOG, log[:, :filled], strict=True)) if filled else {}


def _stacked(masks: list[np.ndarray]) -> np.ndarray:
    return masks[0][None] if len(masks) == 1 else np.array(masks, bool, ndmin=2)


@cache
def _listed(*numbers: int) -> np.ndarray:
    return np.array(numbers, np.int64)


@kernel
def _write(
    log: np.ndarray,
    filled: int,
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
) -> int:
    """Adds the messages into `rows` to the log [LOG, messages]. `unsent` may be empty, and one delay may serve all."""
    n = np.uint64(filled)
    for i in rows:
        for link in range(np.uint32(starts[i]), np.uint32(starts[i + 1])):
            late = delay[link * np.uint64(len(delay) > 1)]
            cause = -1
            for k in range(len(keys) - 1, -1, -1):
                cause = keys[k] if losses[k, link] else cause
            fate = LOST if cause >= 0 else tardy * (late > patience)
            log[0, n], log[1, n], log[2, n], log[3, n] = step, round, episode[i], receivers[i]
            log[4, n], log[5, n], log[6, n], log[7, n] = senders[np.uint32(sender[link])], fate, late, cause
            n += np.uint64(not (len(unsent) and unsent[link]))
    return int(n)
