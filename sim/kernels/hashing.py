"""The hashes behind every draw. A `tag` stands for (seed, episode, node), and a `key` tells one use from another."""

import numpy as np

from gnn.kernels.compiling import kernel

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
FIRST_FACTOR = np.uint64(0xBF58476D1CE4E5B9)
SECOND_FACTOR = np.uint64(0x94D049BB133111EB)
PIECE = 512  # so many links' hashes stay in the processor's first cache

Ends = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, bool]
"""The receivers' tags, the senders' tags, each link's row in both, and whether a link's two directions draw alike."""


@kernel
def _mix(x: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    x = (x ^ (x >> np.uint64(30))) * FIRST_FACTOR
    x = (x ^ (x >> np.uint64(27))) * SECOND_FACTOR
    return x ^ (x >> np.uint64(31))


@kernel
def _join(x: np.uint64, number: int) -> np.uint64:
    return _mix(x + (np.uint64(number) + np.uint64(1)) * GOLDEN)


@kernel
def _unit(x: np.uint64) -> float:
    return np.int64(x >> np.uint64(11)) * 2.0**-53


@kernel
def tags(seed: int, episode: np.ndarray, node: np.ndarray) -> np.ndarray:
    out = np.empty(len(node), np.uint64)
    for row in range(len(node)):
        out[row] = _join(_join(_join(GOLDEN, seed), episode[row]), np.int64(node[row]))
    return out


@kernel
def row_uniforms(tag: np.ndarray, key: int, round: int, columns: int) -> np.ndarray:
    base = _join(_join(GOLDEN, key), round)
    out = np.empty((len(tag), columns))
    for row in range(len(tag)):
        for column in range(columns):
            out[row, column] = _unit(_join(tag[row] ^ base, column))
    return out


@kernel
def _link_tags(ends: Ends, base: np.uint64, low: int, high: int) -> np.ndarray:
    """The tags of the links `low:high`. It is a pass of its own, so that the hashing after it can be vectorised."""
    receivers, senders, receiver, sender, symmetric = ends
    receiver, sender = receiver[low:high], sender[low:high]
    twist = np.uint64(1) if symmetric else GOLDEN
    out = np.empty(len(sender), np.uint64)
    for link in range(len(out)):
        out[link] = (receivers[np.uint32(receiver[link])] * twist + senders[np.uint32(sender[link])]) ^ base
    return out


@kernel
def uniforms(ends: Ends, key: int, round: int, out: np.ndarray) -> None:
    base = _join(_join(GOLDEN, key), round)
    for low in range(0, len(out), PIECE):
        tag = _link_tags(ends, base, low, low + PIECE)
        piece = out[low:]
        for link in range(len(tag)):
            piece[link] = _unit(_mix(tag[link]))


@kernel
def chances(ends: Ends, key: int, round: int, p: float, out: np.ndarray) -> None:
    base = _join(_join(GOLDEN, key), round)
    for low in range(0, len(out), PIECE):
        tag = _link_tags(ends, base, low, low + PIECE)
        piece = out[low:]
        for link in range(len(tag)):
            piece[link] = _unit(_mix(tag[link])) < p


@kernel
def lasting_uniforms(ends: Ends, key: int, round: int, span: int, gaps: np.ndarray) -> np.ndarray:
    """Makes draws that last. Each pass hashes each link that is still open, and moves those to the front."""
    count = len(ends[2])
    tag = _link_tags(ends, _join(GOLDEN, key), 0, count)
    out = np.empty(count)
    link = np.arange(count)
    first = np.full(count, round // span * span)
    at = first + span
    hashes = np.empty(count, np.uint64)
    while count:
        for k in range(count):  # on its own, so that it can be vectorised
            hashes[k] = _join(tag[k], at[k])
        still_open = np.uint64(0)
        for k in range(count):
            bits = hashes[k]
            redraw = at[k] - gaps[bits & np.uint64(0xFFFF)]
            start = first[k]
            out[np.uint64(link[k])] = _unit(bits & ~np.uint64(0xFFFF))
            link[still_open] = link[k]
            tag[still_open] = tag[k]
            at[still_open] = max(redraw, start)
            first[still_open] = start - span * (redraw < start)
            still_open += np.uint64((redraw < start) | (redraw > round))
        count = np.int64(still_open)
    return out


@kernel
def with_noise(values: np.ndarray, ends: Ends, key: int, round: int, quantiles: np.ndarray) -> np.ndarray:
    base = _join(_join(GOLDEN, key), round)
    width = values.shape[1]
    bits = np.empty(PIECE, np.uint64)
    out = np.empty((len(ends[2]), width), values.dtype)
    for low in range(0, len(out), PIECE):
        tag = _link_tags(ends, base, low, low + PIECE)
        sender = ends[3][low:]
        noisy = out[low:]
        for first in range(0, width, 4):
            for link in range(len(tag)):
                bits[link] = _join(tag[link], first)
            for link in range(len(tag)):
                drawn = bits[link]
                row = np.uint32(sender[link])
                for k in range(4):
                    if first + k < width:
                        column = np.uint64(first + k)
                        quantile = drawn >> np.uint64(12 * k) & np.uint64(4095)
                        noisy[link, column] = values[row, column] + quantiles[quantile]
    return out
