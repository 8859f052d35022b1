"""What a bound needs to know of a change from S to Ŝ. Each fact is worked out when it is first asked for."""

from functools import cached_property

import numpy as np

from gnn.enclosure import POWER_STEPS, agree, is_symmetric, norm_limit, probe, spectrum_interval
from gnn.passes import Matrix, as_shift
from gnn.response import Interval


class Perturbation:
    """Describes a change from the shift S to Ŝ.

    `steps` is how many power steps may go into the limits on a large graph's spectrum. Any number is safe.
    """

    def __init__(self, nominal: Matrix, perturbed: Matrix, steps: int = POWER_STEPS) -> None:
        self.nominal = as_shift(nominal)
        self.perturbed = as_shift(perturbed)
        self.steps = steps
        if self.nominal.shape != self.perturbed.shape:
            raise ValueError(f"the shifts have the shapes {self.nominal.shape} and {self.perturbed.shape}")

    @cached_property
    def symmetric(self) -> bool:
        """Whether the perturbed shift is symmetric."""
        return is_symmetric(self.perturbed, self._probed)

    @cached_property
    def interval(self) -> Interval:
        """An interval that holds the spectrum of a symmetric Ŝ. It is never a single point."""
        low, high = spectrum_interval(self.perturbed, self.steps)
        room = 1e-12 * (max(-low, high) or 1.0)  # for the eigensolver's own rounding
        return low - room, high + room

    @cached_property
    def norm(self) -> float:
        """An upper limit ρ on the norm of the perturbed shift."""
        return max(map(abs, self.interval)) if self.symmetric else norm_limit(self.perturbed, self.steps)

    @cached_property
    def dilation(self) -> float | None:
        """The ε for which Ŝ = (1 + ε) S, or None if the change is no dilation."""
        before = self.nominal @ probe(self.nominal.shape[0])
        after = self._probed
        factor = float(before @ after / (before @ before)) if before.any() else 1.0
        return factor - 1 if agree(after, factor * before) else None

    @cached_property
    def _probed(self) -> np.ndarray:
        return self.perturbed @ probe(self.perturbed.shape[0])
