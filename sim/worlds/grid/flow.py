"""The steady state from which an episode starts: a balanced dispatch, and the angles that carry it."""

import numpy as np
from scipy.sparse.linalg import splu

from sim.errors import InputError
from sim.readers.power.cases import Case

NEWTON_STEPS = 30
MISMATCH = 1e-9  # as a share of the total load


def dispatch(case: Case, balance: str) -> np.ndarray:
    """Gives the net injections [buses] in MW, which sum to zero on each island because the lines are lossless.

    What an island's set-points lack is `shared` among its generators by their ratings, or left to its `reference` bus.
    """
    injection = case.generation - case.load
    share = case.rating if balance == "shared" else np.isin(np.arange(case.buses), case.references)
    for number in range(len(case.references)):
        own = case.island == number
        injection[own] -= injection[own].sum() * share[own] / share[own].sum()
    return injection


def dc_angles(case: Case, injection: np.ndarray) -> np.ndarray:
    """Gives the angles [buses] at which p = Σ b (θ_i − θ_j − shift)."""
    shifted = injection + case.incidence().T @ (case.susceptance * case.shift)
    return case.reference_angles[case.island] + _solve(case, case.susceptance, shifted)


def steady_angles(case: Case, injection: np.ndarray) -> np.ndarray:
    """Gives the angles [buses] at which p = Σ b sin(θ_i − θ_j − shift), by Newton's method from the DC angles."""
    incidence = case.incidence()
    angles = dc_angles(case, injection)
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
    """Gives the θ for which L θ = power, and which is zero at each island's reference bus."""
    others = ~np.isin(np.arange(case.buses), case.references)
    angles = np.zeros(case.buses)
    try:
        angles[others] = splu(case.laplacian(weights)[others][:, others], "MMD_AT_PLUS_A").solve(power[others])
    except RuntimeError:
        raise InputError(f"{case.name}: positive and negative reactances cancel, so no power flow exists") from None
    return angles
