"""Three designs for one task: answer to one eigenvector of the Laplacian, and stay quiet for another."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import numpy as np
from numpy.polynomial.polynomial import polyval
from pydantic import Field

import gnn
from sim.errors import InputError
from sim.paper.claims import DetectorDesign
from sim.section import Count, Positive
from sim.worlds.spec import ControllerSpec

if TYPE_CHECKING:
    from agents.program import Program
    from sim.worlds.world import World

GAIN = 1.05  # a gain of 1, with room for its certificate
# The second layer passes the frequencies below LOW at which the wanted signal has some multiple of the other's energy.
LOW = 0.5
LEADS = (2.0, 1.5, 1.2, 1.0)
FAINT = 0.05  # an answer this short drowns in noise, whatever its contrast


class DetectorSpec(ControllerSpec):
    """Designed filters that answer to one eigenvector of the Laplacian, and not to another.

    `wanted` and `unwanted` count from the highest frequency, which is 1. `sharp` is one filter with no limit on C,
    `smooth` one with C ≤ `limit`, and `gnn` two such filters with |·| between them. Each allows a dilation of `reach`.
    """

    design: DetectorDesign = "gnn"
    wanted: Count = 1
    unwanted: Count = 2
    taps: Annotated[Count, Field(ge=2, le=32)] = 13
    limit: Positive = 1.0
    reach: Annotated[Positive, Field(le=1)] = 0.1

    def inputs(self) -> int:
        return 1

    def build(self, world: World) -> Program:
        from agents.learned import gnn_program

        return gnn_program(world.sensing(None), Detectors(self, world).network(self.design))


class Detectors:
    """Designs the detectors, on the Laplacian divided by its largest eigenvalue.

    `vectors` [2, nodes] are the wanted and the unwanted eigenvector.
    """

    def __init__(self, spec: DetectorSpec, world: World) -> None:
        if world.kind != "signal" or world.graph is None or world.actions not in (None, 1):
            raise InputError("a detector needs the world 'signal', with one feature")
        if world.graph.matrix.data.min(initial=0) < 0 or not world.graph.links:
            raise InputError("a detector needs a graph with links, and no negative weight")
        if max(spec.wanted, spec.unwanted) > world.nodes:
            raise InputError(f"wanted, unwanted: this graph has only {world.nodes} frequencies")
        try:
            self.fourier = gnn.Fourier(gnn.shift_matrix(world.graph.matrix, "laplacian"))
        except gnn.NotApplicable as refusal:
            raise InputError(f"a detector needs the graph's eigenvectors, but {refusal}") from None
        chosen = [-spec.wanted, -spec.unwanted]
        scale = float(self.fourier.frequencies[-1])
        self.spec = spec
        self.shift = gnn.Shift("laplacian", scale)
        self.spectrum = self.fourier.frequencies / scale
        self.pair = self.spectrum[chosen]
        self.vectors = self.fourier.basis.T[chosen]
        self.interval = (0.0, 1 + spec.reach)
        if np.ptp(self.pair) < 1e-9:
            raise InputError("wanted, unwanted: these two frequencies are equal, so no filter can tell them apart")

    def network(self, design: DetectorDesign) -> gnn.Network:
        """Designs one detector. Of the `gnn`'s possible second layers, it keeps the one with the best contrast."""
        # First the wanted frequency must pass, then the unwanted be stopped, and last all others be.
        others = np.linspace(*self.interval, 100)
        first = self._design(
            frequencies=np.r_[self.pair, others],
            wanted=np.r_[1, 0, np.zeros(len(others))],
            weights=np.r_[1000, 100, np.full(len(others), 0.01)],
            limit=None if design == "sharp" else self.spec.limit,
            gain=GAIN,
        )
        if design != "gnn":
            return gnn.Network([gnn.Filter.from_taps(first)], self.shift)
        energies = self.energies(abs(polyval(self.pair, first)[:, None] * self.vectors))

        def contrast(taps: np.ndarray) -> float:
            wanted, unwanted = np.sqrt(energies @ polyval(self.spectrum, taps) ** 2)
            return (wanted - unwanted) / (wanted + unwanted + FAINT)

        second = max((self._low_pass(energies[0] - lead * energies[1], others) for lead in LEADS), key=contrast)
        return gnn.Network([gnn.Filter.from_taps(first, None, "abs"), gnn.Filter.from_taps(second)], self.shift)

    def energies(self, signals: np.ndarray) -> np.ndarray:
        """Gives the energy of each of the signals [signals, nodes] at each frequency, [signals, frequencies]."""
        return np.square(self.fourier.transform(signals.T)).T

    def _low_pass(self, surplus: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Designs a filter that passes the low frequencies at which the `surplus` of energy is positive."""
        low = self.spectrum < LOW
        high = others[others >= LOW]
        return self._design(
            frequencies=np.r_[self.spectrum[low], high],
            wanted=np.r_[surplus[low] > 0, np.zeros(len(high))],
            weights=np.r_[abs(surplus[low]), np.full(len(high), 0.01)],
            limit=self.spec.limit,
            gain=1.0,
        )

    def _design(
        self, frequencies: np.ndarray, wanted: np.ndarray, weights: np.ndarray, limit: float | None, gain: float
    ) -> np.ndarray:
        try:
            return gnn.design_filter(
                frequencies, wanted, self.spec.taps, self.interval, limit=limit, gain=gain, weights=weights
            )
        except ValueError as error:
            raise InputError(f"taps: {error}") from None
