"""Moves rows of numbers along links: from a table to the links, and from there to their receivers."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from gnn.kernels.tensors import can_take, linear
from sim.kernels import sums as kernels
from sim.linkset import LinkSet

REAL = (torch.float32, torch.float64)
OWN_ROWS = np.zeros(0, np.int32)
UNWEIGHTED = np.zeros(0)


def of_senders(links: LinkSet, table: Tensor) -> Tensor:
    """Gives each link its sender's row of the table."""
    if not _suits_the_kernels(links, table, len(links.senders)):
        return table.index_select(0, links.sender)
    return _taken(table, links.on_host()[2])


def of_receivers(links: LinkSet, table: Tensor) -> Tensor:
    """Gives each link its receiver's row of the table."""
    if not _suits_the_kernels(links, table, len(links.receivers)):
        return table.index_select(0, links.receiver.long())  # its gradient is several times as fast by an int64 index
    return _taken(table, links.on_host()[1])


def rows_of(table: Tensor, index: Tensor) -> Tensor:
    """Gives `table[index]`, for an index that is known to lie within the table."""
    if table.dtype in REAL and table.ndim == 2 and can_take(table):
        return _taken(table, index.numpy())
    return table.index_select(0, index)


def link_sums(links: LinkSet, values: Tensor) -> Tensor:
    """Sums values [links, width] over the links into each row."""
    if not _suits_the_kernels(links, values, len(links)):
        return values.new_zeros(len(links.receivers), values.shape[1]).index_add_(0, links.receiver.long(), values)
    return _summed(values, links.on_host()[0], OWN_ROWS, UNWEIGHTED, 1.0, False)


def sender_sums(
    links: LinkSet, table: Tensor, weights: Tensor | None = None, *, scale: float = 1.0, mean: bool = False
) -> Tensor:
    """Sums the senders' rows of the table over the links into each row, with `weights` [links] in float64.

    A sum is divided by the `scale`, and for a `mean` also by its number of links.
    """
    if _suits_the_kernels(links, table, len(links.senders)):
        starts, _, sender = links.on_host()
        return _summed(table, starts, sender, UNWEIGHTED if weights is None else weights.numpy(), float(scale), mean)
    terms = of_senders(links, table)
    sums = link_sums(links, terms if weights is None else terms * weights.to(table.dtype)[:, None])
    return sums / (scale * links.starts.diff().clamp(min=1).to(sums.dtype)[:, None] if mean else scale)


def _suits_the_kernels(links: LinkSet, table: Tensor, rows: int) -> bool:
    """Also leaves a table of the wrong shape to torch, which will say so. A kernel would read beyond its end."""
    shape = table.shape
    return links.arrays is not None and table.dtype in REAL and len(shape) == 2 and shape[0] == rows and can_take(table)


def _taken(table: Tensor, index: np.ndarray) -> Tensor:
    def forward(values: np.ndarray) -> np.ndarray:
        out = np.empty((len(index), values.shape[1]), values.dtype)
        kernels.taken(index, values, out)
        return out

    return linear(table, forward, partial(kernels.taken_transposed, index, table.shape[0]))


def _summed(
    table: Tensor, starts: np.ndarray, source: np.ndarray, weight: np.ndarray, scale: float, mean: bool
) -> Tensor:
    def forward(values: np.ndarray) -> np.ndarray:
        out = np.empty((len(starts) - 1, values.shape[1]), values.dtype)
        kernels.sums(starts, source, weight, scale, mean, values, out)
        return out

    return linear(table, forward, partial(kernels.sums_transposed, starts, source, weight, scale, mean, table.shape[0]))
