"""Filter design under a limit on the integral-Lipschitz constant, as a linear program."""

import numpy as np
import torch
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import ArrayLike
from scipy import sparse

from gnn.response import Interval, certifying_points, frequency_response

ACCURACY = 1e-5


def design_filter(
    frequencies: ArrayLike,
    wanted: ArrayLike,
    taps: int,
    interval: Interval,
    limit: float | None = None,
    gain: float | None = None,
    weights: ArrayLike = 1.0,
) -> np.ndarray:
    """Gives the taps of the filter h that minimises Σ_i weights_i |h(frequencies_i) − wanted_i|.

    On the interval, its certified C is at most `limit` and its certified B at most `gain`.
    """
    from scipy import optimize  # slow to import, and every actor imports this package

    frequencies, wanted, weights = np.broadcast_arrays(*np.atleast_1d(frequencies, wanted, weights))
    if taps < 1 or not interval[0] < interval[1] or min(limit or 0, gain or 0, weights.min()) < 0:
        raise ValueError("a design needs a tap, an interval (low, high), and no negative limit, gain or weight")
    # Powers of λ are nearly dependent, so the program is solved for Chebyshev coefficients.
    basis = [Chebyshev.basis(degree, domain=interval) for degree in range(taps)]
    grid, share = certifying_points(taps - 1, interval)
    points = grid.numpy()
    values = np.transpose([function(points) for function in basis])
    slopes = np.transpose([points * function.deriv()(points) for function in basis])
    # The variables are those coefficients, and then how far h is below and above each wanted value.
    count = len(frequencies)
    slack = sparse.eye_array(count)
    unused = sparse.csr_array((len(points), 2 * count))
    misfit = sparse.hstack([np.transpose([function(frequencies) for function in basis]), slack, -slack])
    constraints = [optimize.LinearConstraint(misfit, wanted, wanted)]
    for rows, cap in ((slopes, limit), (values, gain)):
        if cap is not None:
            most = cap * share * (1 - ACCURACY)
            constraints.append(optimize.LinearConstraint(sparse.hstack([rows, unused]), -most, most))
    solved = optimize.milp(
        np.r_[np.zeros(taps), weights, weights],
        constraints=constraints,
        bounds=optimize.Bounds(np.r_[np.full(taps, -np.inf), np.zeros(2 * count)], np.inf),
    )
    if not solved.success:
        raise ValueError(f"no filter was found: {solved.message}")
    designed = Chebyshev(solved.x[:taps], domain=interval)
    powers = designed.convert(kind=Polynomial).coef
    powers = np.pad(powers, (0, taps - len(powers)))
    realised = frequency_response(torch.from_numpy(powers)[:, None, None], grid).flatten().numpy()
    if abs(realised - designed(points)).max() > ACCURACY * abs(designed(points)).max():
        raise ValueError(f"{taps} taps on this interval cancel beyond what float64 holds; use fewer")
    return powers
