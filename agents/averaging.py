"""Distributed averaging, for the controllers that agree on an estimate."""

import torch
from torch import Tensor

from gnn.inbox import Heard


def metropolis(heard: Heard, estimate: Tensor, degree: Tensor) -> Tensor:
    """Gives (m_j − m_i) / (1 + max(deg_i, deg_j)) on each link, from messages that hold `estimate` and `degree`."""
    return (heard["estimate"] - estimate) / (1 + torch.maximum(degree, heard["degree"]))
