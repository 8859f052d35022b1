"""Compiled loops for the CPU, on numpy views of tensors.

A kernel that a step uses stands behind a plain function, which holds the same operation in torch. That torch form is
the definition, and the tests check the kernel against it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

ENABLED = True  # with False, every step runs on the torch forms


def can_take(tensor: Tensor) -> bool:
    """Says whether an operation on this tensor may use its kernel."""
    return ENABLED and tensor.is_cpu
