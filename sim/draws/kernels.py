"""The hashes behind every draw. A `tag` stands for (seed, episode, node); a `key` tells one use from another."""

import math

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
def lasting_uniforms(ends: Ends, key: int, round: int, rate: float) -> np.ndarray:
    """Uniforms that each round are redrawn with probability `rate`, and otherwise stay.

    Time is cut into spans of about 1/rate rounds. A span's redraws are found from its end backwards, by geometric
    gaps, so the last one before `round` takes about two hashes to find, however rare redraws are.
    """
    span = np.int64(min(1 / rate, 2.0**40)) + 1
    per_log = 1 / math.log1p(-rate)
    base = _join(GOLDEN, key)
    last = round // span
    out = np.empty(len(ends[2]))
    for link in range(len(out)):
        tag, first = _link_tag(ends, link) ^ base, last * span
        at = first + span
        while True:
            bits = _join(tag, at)
            at -= 1 + np.int64(math.log(1 - _unit(bits)) * per_log)
            if at < first:
                at, first = first, first - span
            elif at <= round:
                break
        out[link] = _unit(_mix(bits))
    return out


@kernel
def with_noise(values: np.ndarray, ends: Ends, key: int, round: int, quantiles: np.ndarray) -> np.ndarray:
    """Each of values [links, width] plus one of the 4,096 `quantiles`. A hash serves five of them."""
    base, out = _join(_join(GOLDEN, key), round), np.empty_like(values)
    for link in range(len(values)):
        tag = bits = _link_tag(ends, link) ^ base
        for column in range(values.shape[1]):
            bits = _join(tag, column) if column % 5 == 0 else bits >> np.uint64(12)
            out[link, column] = values[link, column] + quantiles[bits & np.uint64(4095)]
    return out
