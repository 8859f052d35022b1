"""The hashes behind every draw. A `tag` stands for (seed, episode, node); a `key` tells one use from another."""

import numpy as np

from agents.kernel import kernel

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
PIECE = 512  # links whose values stay in the first cache

Ends = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, bool]
"""The receivers' tags, the senders' tags, each link's row in both, and whether a link's two directions draw alike."""


@kernel
def _mix(x: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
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
    """Of the links `low:high`. A pass of its own, since a loop that looks nothing up hashes eight links at a time."""
    receivers, senders, receiver, sender, symmetric = ends[0], ends[1], ends[2][low:high], ends[3][low:high], ends[4]
    out, twist = np.empty(len(sender), np.uint64), np.uint64(1) if symmetric else GOLDEN
    for link in range(len(out)):
        out[link] = (receivers[np.uint32(receiver[link])] * twist + senders[np.uint32(sender[link])]) ^ base
    return out


@kernel
def uniforms(ends: Ends, key: int, round: int) -> np.ndarray:
    base, out = _join(_join(GOLDEN, key), round), np.empty(len(ends[2]))
    for low in range(0, len(out), PIECE):
        tag, piece = _link_tags(ends, base, low, low + PIECE), out[low:]
        for link in range(len(tag)):
            piece[link] = _unit(_mix(tag[link]))
    return out


@kernel
def chances(ends: Ends, key: int, round: int, p: float) -> np.ndarray:
    """`uniforms` < p, without the array between."""
    base, out = _join(_join(GOLDEN, key), round), np.empty(len(ends[2]), np.bool_)
    for low in range(0, len(out), PIECE):
        tag, piece = _link_tags(ends, base, low, low + PIECE), out[low:]
        for link in range(len(tag)):
            piece[link] = _unit(_mix(tag[link])) < p
    return out


@kernel
def lasting_uniforms(ends: Ends, key: int, round: int, span: int, gaps: np.ndarray) -> np.ndarray:
    """Uniforms that are redrawn after geometric numbers of rounds, whose 65,536 quantiles are `gaps`.

    Time is cut into spans of about the mean gap. A span's redraws are found from its end backwards, so the last one
    before `round` takes about two hashes to find, however rare redraws are. Each pass takes one for each open link.
    """
    tag, count = _link_tags(ends, _join(GOLDEN, key), 0, len(ends[2])), len(ends[2])
    out, link = np.empty(count), np.arange(count)
    first = np.full(count, round // span * span)
    at = first + span
    while count:
        still = np.uint64(0)
        for k in range(count):
            bits = _join(tag[k], at[k])
            redraw, start = at[k] - gaps[bits & np.uint64(0xFFFF)], first[k]
            out[np.uint64(link[k])] = _unit(bits & ~np.uint64(0xFFFF))
            link[still], tag[still] = link[k], tag[k]
            at[still], first[still] = max(redraw, start), start - span * (redraw < start)
            still += np.uint64((redraw < start) | (redraw > round))
        count = np.int64(still)
    return out


@kernel
def with_noise(values: np.ndarray, ends: Ends, key: int, round: int, quantiles: np.ndarray) -> np.ndarray:
    """[links, width]: the sender's `values`, each plus one of the 4,096 `quantiles`. A hash serves four of them."""
    base, width = _join(_join(GOLDEN, key), round), values.shape[1]
    bits, out = np.empty(PIECE, np.uint64), np.empty((len(ends[2]), width), values.dtype)
    for low in range(0, len(out), PIECE):
        piece, sender, noisy = _link_tags(ends, base, low, low + PIECE), ends[3][low:], out[low:]
        for first in range(0, width, 4):
            for link in range(len(piece)):
                bits[link] = _join(piece[link], first)
            for link in range(len(piece)):
                drawn, row = bits[link], np.uint32(sender[link])
                for k in range(4):
                    if first + k < width:
                        column, quantile = np.uint64(first + k), drawn >> np.uint64(12 * k) & np.uint64(4095)
                        noisy[link, column] = values[row, column] + quantiles[quantile]
    return out
