"""The entries of a shift, as each node works them out from the messages that it heard."""

import torch
from torch import Tensor

from gnn.shifts import ShiftKind


def shift_entries(
    kind: ShiftKind, weights: Tensor, receiver: Tensor, *, heard: Tensor, loops: Tensor, degrees: tuple[Tensor, ...]
) -> tuple[Tensor, Tensor]:
    """Gives the shift's entry on each link, [links], and its diagonal, [rows], before scaling.

    weights, receiver  [links], of the links that were heard
    heard              [rows], the sum of those weights into each row
    loops              [rows], the weight of each row's self-loop in a shift of this kind
    degrees            each row's own [rows] and each link's sender's [links], if the kind divides by those
    """
    if kind == "adjacency":
        return weights, loops
    if kind == "laplacian":
        return -weights, heard
    if kind == "mean":
        share = _reciprocal(heard + loops)
        return weights * share[receiver], loops * share
    own_root, root = (_reciprocal(degree.sqrt()) for degree in degrees)
    return weights * own_root[receiver] * root, loops * own_root**2


def _reciprocal(values: Tensor) -> Tensor:
    return torch.where(values != 0, 1 / values, 0)
