"""The steady state from which an episode starts: a balanced dispatch, and the angles that carry it."""

import numpy as np
from scipy.sparse.linalg import splu

from sim.errors import InputError
from sim.readers.power.cases import Case

NEWTON_STEPS, MISMATCH = 30, 1e-9  # the mismatch is a share of the total load


def dispatch(case: Case, balance: str) -> np.ndarray:
    """[buses], the net injections in MW, which sum to zero because the lines are lossless.

    What the file's set-points lack is `shared` among the generators by their ratings, or left to the `reference` bus.
    """
    injection = case.generation - case.load
    share = case.rating if balance == "shared" else np.arange(case.buses) == case.reference
    return injection - injection.sum() * share / share.sum()


def dc_angles(case: Case, injection: np.ndarray) -> np.ndarray:
    """[buses], the angles at which p = Σ b (θ_i − θ_j − shift)."""
    shifted = injection + case.incidence().T @ (case.susceptance * case.shift)
    return case.reference_angle + _solve(case, case.susceptance, shifted)


def steady_angles(case: Case, injection: np.ndarray) -> np.ndarray:
    """[buses], the angles at which p = Σ b sin(θ_i − θ_j − shift), by Newton's method from the DC angles."""
    incidence, angles = case.incidence(), dc_angles(case, injection)
    worst = np.argmax(abs(incidence @ angles - case.shift))
    for _ in range(NEWTON_STEPS):
        across = incidence @ angles - case.shift
        if not abs(across).max() < np.pi / 2:
            break
        mismatch = injection - incidence.T @ (case.susceptance * np.sin(across))
        angles = angles + _solve(case, case.susceptance * np.cos(across), mismatch)
        if abs(mismatch).max() <= MISMATCH * max(abs(case.load).sum(), 1):
            return angles
    line = " to ".join(case.labels[end] for end in case.ends[worst])
    reason = f"the line from {line} cannot carry its flow, at most {abs(case.susceptance[worst]):.4g} MW"
    raise InputError(f"{case.name}: there is no steady state: {reason}; loads must be in MW and reactances per unit")


def _solve(case: Case, weights: np.ndarray, power: np.ndarray) -> np.ndarray:
    """The θ for which L θ = power, and which is zero at the reference bus."""
    others, angles = np.arange(case.buses) != case.reference, np.zeros(case.buses)
    try:
        angles[others] = splu(case.laplacian(weights)[others][:, others], "MMD_AT_PLUS_A").solve(power[others])
    except RuntimeError:
        raise InputError(f"{case.name}: positive and negative reactances cancel, so no power flow exists") from None
    return angles
