"""Analyses one sample in the frequency domain: constants, responses, spectra and the relative distance."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse

import gnn
from gnn import NotApplicable
from gnn.enclosure import is_symmetric, norm_limit
from gnn.fourier import EIGEN_NODES
from gnn.perturbation import Perturbation
from gnn.response import Interval, gains
from sim.studies.limits import Reasons, fixed_shift
from sim.studies.samples import Sample

DIRECTED_NODES = 1_000
RESPONSE_POINTS = 241


def spectral(sample: Sample, folder: Path, reasons: Reasons) -> dict[str, Any]:
    """Analyses a sample by frequency. Writes response.csv, and if it can, spectra.csv and error_matrix.npy."""
    shifts = {"nominal": sample.shift, "perturbed": sample.perturbed.shifts[0]}
    spectra = {name: _eigenvalues(shift) for name, shift in shifts.items()}
    intervals = {name: _interval(shift, spectra[name]) for name, shift in shifts.items()}
    if all(values is not None for values in spectra.values()):
        pd.DataFrame(spectra).to_csv(folder / "spectra.csv", index_label="number")
    taps = [layer.taps.detach() if isinstance(layer, gnn.Filter) else None for _, layer in sample.network.stack]
    ends = np.ravel(list(intervals.values()))
    frequencies = torch.linspace(ends.min(), ends.max(), RESPONSE_POINTS, dtype=torch.float64)
    curves = {f"layer {k}": gains(own, frequencies) for k, own in enumerate(taps) if own is not None and len(own) > 1}
    if curves:
        pd.DataFrame(curves, frequencies.numpy()).to_csv(folder / "response.csv", index_label="frequency")
    constants = {
        name: [None if own is None else float(constant(own, intervals["nominal"])) for own in taps]
        for name, constant in (("integral_lipschitz", gnn.integral_lipschitz), ("gain", gnn.largest_gain))
    }
    try:
        upper, lower = _distance(sample, folder)
    except NotApplicable as refusal:
        upper = None
        lower = None
        reasons["relative_distance"] = str(refusal)
    return constants | {"relative_distance": upper, "relative_distance_lower": lower, "spectrum": intervals}


def _eigenvalues(shift: sparse.csr_array) -> np.ndarray | None:
    """Gives the real parts of the eigenvalues in ascending order, or None if the shift is too large."""
    if is_symmetric(shift):
        return np.linalg.eigvalsh(shift.toarray()) if shift.shape[0] <= EIGEN_NODES else None
    return np.sort(np.linalg.eigvals(shift.toarray()).real) if shift.shape[0] <= DIRECTED_NODES else None


def _interval(shift: sparse.csr_array, eigenvalues: np.ndarray | None) -> Interval:
    """Gives an interval that holds the real parts of the eigenvalues, which is tight where those are known."""
    if eigenvalues is not None:
        return float(eigenvalues[0]), float(eigenvalues[-1])
    if is_symmetric(shift):
        return gnn.spectrum_interval(shift)
    norm = norm_limit(shift)
    return -norm, norm


def _distance(sample: Sample, folder: Path) -> tuple[float, float]:
    """Gives the upper and the lower limit of the relative distance, and saves the matrix E if one was solved for."""
    change = Perturbation(sample.shift, fixed_shift(sample))
    if change.dilation is not None and (sample.shift.shape[0] > EIGEN_NODES or not change.symmetric):
        exact = abs(change.dilation) / 2  # E = (ε/2) I, and ‖E‖ ≥ ‖Δ‖ / 2‖S‖ leaves no smaller one
        return exact, exact
    upper, lower, error = gnn.relative_distance(change.nominal, change.perturbed)
    if error is None:
        raise NotApplicable("infinite: the change acts within the null space of S, where no E can make it")
    np.save(folder / "error_matrix.npy", error)
    return upper, lower
