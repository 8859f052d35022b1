"""The hashes behind every draw. A `tag` stands for (seed, episode, node); a `key` tells one use from another."""

import numpy as np

from agents.kernel import kernel

GOLDEN = np.uint64(0x9E3779B97F4A7C15)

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
def _link_tag(ends: Ends, link: int) -> np.uint64:
    receivers, senders, receiver, sender, symmetric = ends
    twist = np.uint64(1) if symmetric else GOLDEN
    return receivers[np.uint32(receiver[link])] * twist + senders[np.uint32(sender[link])]


@kernel
def uniforms(ends: Ends, key: int, round: int) -> np.ndarray:
    base = _join(_join(GOLDEN, key), round)
    out = np.empty(len(ends[2]))
    for link in range(len(out)):
        out[link] = _unit(_mix(_link_tag(ends, link) ^ base))
    return out


@kernel
def lasting_uniforms(ends: Ends, key: int, round: int, span: int, gaps: np.ndarray) -> np.ndarray:
    """Uniforms that are redrawn after geometric numbers of rounds, whose 65,536 quantiles are `gaps`.

    Time is cut into spans of about the mean gap. A span's redraws are found from its end backwards, so the last one
    before `round` takes about two hashes to find, however rare redraws are. Each pass takes one for each open link.
    """
    base, count = _join(GOLDEN, key), len(ends[2])
    out, link, tag = np.empty(count), np.arange(count), np.empty(count, np.uint64)
    first = np.full(count, round // span * span)
    at = first + span
    for k in range(count):
        tag[k] = _link_tag(ends, k) ^ base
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
    """Each of values [links, width] plus one of the 4,096 `quantiles`. A hash serves four of them."""
    base, out, width = _join(_join(GOLDEN, key), round), np.empty_like(values), values.shape[1]
    for link in range(len(values)):
        tag = _link_tag(ends, link) ^ base
        for first in range(0, width, 4):
            bits = _join(tag, first)
            for k in range(4):
                if first + k < width:
                    column = np.uint64(first + k)
                    out[link, column] = values[link, column] + quantiles[bits >> np.uint64(12 * k) & np.uint64(4095)]
    return out
