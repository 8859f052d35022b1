"""Random draws for each link. A draw is a hash of the link's two ends, a key and the round.

The hash is SplitMix64. Torch has no arithmetic on unsigned integers, so its forms here wrap around in int64.
"""

import math
from copy import copy
from functools import cache, lru_cache

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor, from_numpy

from sim.draws import Rows
from sim.kernels import hashing
from sim.linkset import LinkSet

GOLDEN, FIRST_FACTOR, SECOND_FACTOR = (
    int(constant.view(np.int64)) for constant in (hashing.GOLDEN, hashing.FIRST_FACTOR, hashing.SECOND_FACTOR)
)
NOISE_LEVELS = 4096
CELL_STRIDES = np.array([1, FIRST_FACTOR, SECOND_FACTOR])


def uniforms(links: LinkSet, key: int, round: int, symmetric: bool) -> Tensor:
    """Draws from [0, 1) for each link. If `symmetric`, a link's two directions draw the same."""
    if links.arrays is None:
        return _unit(_mix(_link_tags(links, symmetric, key, round)))
    out = np.empty(len(links.arrays[2]))
    hashing.uniforms(_ends(links, symmetric), key, round, out)
    return from_numpy(out)


def chances(links: LinkSet, key: int, round: int, symmetric: bool, p: float) -> Tensor:
    """Says for each link whether something of probability `p` happens."""
    if links.arrays is None:
        return uniforms(links, key, round, symmetric) < p
    out = np.empty(len(links.arrays[2]), bool)
    hashing.chances(_ends(links, symmetric), key, round, p, out)
    return from_numpy(out)


def lasting_uniforms(links: LinkSet, key: int, round: int, symmetric: bool, rate: float) -> Tensor:
    """Draws from [0, 1) that last, and in each round are drawn anew with the probability `rate`.

    Time is cut into spans of about the mean gap between redraws. A span's redraws are found from its end backwards,
    so the last one before `round` takes about two hashes to find, however rare they are.
    """
    span, gaps = _redraw_gaps(rate)
    if links.arrays is not None:
        return from_numpy(hashing.lasting_uniforms(_ends(links, symmetric), key, round, span, gaps))
    tags = _link_tags(links, symmetric, key)
    first = torch.full_like(tags, round // span * span)
    at = first + span
    while True:
        bits = _join(tags, at)
        redraw = at - torch.as_tensor(gaps, device=tags.device)[bits & 0xFFFF]
        searching = (redraw < first) | (redraw > round)
        if not searching.any():
            return _unit(bits & ~0xFFFF)
        at = torch.where(searching, redraw.maximum(first), at)
        first = first - span * (redraw < first)


def normals_by_place(links: LinkSet, key: int, cell: float) -> Tensor:
    """Draws from the standard normal for each link, by its two ends and the cells of a grid in which they stand."""
    rows = links.senders
    cells = links.positions.div(cell).round().long().cpu().numpy()
    tag = rows.tag ^ hashing.tags(0, cells @ CELL_STRIDES[: links.dimensions], rows.node)
    placed = copy(links)
    placed.receivers = placed.senders = Rows(rows.seed, rows.episode, rows.node, tag)  # they begin with the receivers
    level = uniforms(placed, key, -1, symmetric=True).mul_(NOISE_LEVELS).int()
    return torch.as_tensor(_normal_levels(torch.float64), device=level.device).index_select(0, level)


def with_noise(values: Tensor, links: LinkSet, key: int, round: int, std: float) -> Tensor:
    """Gives each link its sender's row of `values`, plus normal noise. One hash serves four columns."""
    levels = _normal_levels(values.dtype) * std
    if links.arrays is not None:
        return from_numpy(hashing.with_noise(values.numpy(), _ends(links, False), key, round, levels))
    column = torch.arange(values.shape[1], device=values.device)
    bits = _join(_link_tags(links, False, key, round)[:, None], column - column % 4)
    level = (bits >> 12 * (column % 4)) & (NOISE_LEVELS - 1)
    return values[links.sender] + torch.as_tensor(levels, device=values.device)[level]


def _ends(links: LinkSet, symmetric: bool) -> hashing.Ends:
    assert links.arrays is not None
    return links.receivers.tag, links.senders.tag, links.arrays[1], links.arrays[2], symmetric


def _link_tags(links: LinkSet, symmetric: bool, *numbers: Tensor | int) -> Tensor:
    device = links.sender.device
    base = torch.full((), GOLDEN, device=device)
    for number in numbers:
        base = _join(base, torch.zeros_like(base) + number)
    receiver = links.at_receiver(_tags(links.receivers, device))
    sender = links.at_sender(_tags(links.senders, device))
    return (receiver * (1 if symmetric else GOLDEN) + sender) ^ base


def _tags(rows: Rows, device: torch.device) -> Tensor:
    """Gives the rows' tags, which are copied to a device only once."""
    key = f"tags on {device.type}"
    if key not in rows.memo:
        rows.memo[key] = from_numpy(rows.tag.view(np.int64)).to(device)
    return rows.memo[key]


def _join(x: Tensor, number: Tensor) -> Tensor:
    return _mix(x + (number + 1) * GOLDEN)


def _mix(x: Tensor) -> Tensor:
    x = (x ^ _shifted(x, 30)) * FIRST_FACTOR
    x = (x ^ _shifted(x, 27)) * SECOND_FACTOR
    return x ^ _shifted(x, 31)


def _shifted(x: Tensor, bits: int) -> Tensor:
    """Shifts to the right as if `x` had no sign."""
    return (x >> bits) & (2 ** (64 - bits) - 1)


def _unit(x: Tensor) -> Tensor:
    return _shifted(x, 11).double() * 2.0**-53


@lru_cache(maxsize=64)
def _redraw_gaps(rate: float) -> tuple[int, np.ndarray]:
    """Gives about the mean, and 65,536 quantiles, of the rounds from one redraw to the next."""
    gaps = np.ceil(_exponential_quantiles() / -math.log1p(-min(rate, 1 - 1e-12)))
    return int(1 / rate) + 1, gaps.astype(np.int64)


@cache
def _exponential_quantiles() -> np.ndarray:
    return -np.log((np.arange(2**16) + 0.5) / 2**16)


@cache
def _normal_levels(dtype: torch.dtype) -> np.ndarray:
    quantiles = ndtri((np.arange(NOISE_LEVELS) + 0.5) / NOISE_LEVELS)
    return from_numpy(quantiles / quantiles.std()).to(dtype).numpy()
