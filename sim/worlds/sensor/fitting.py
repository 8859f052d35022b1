"""Fits the expert's model of the field to the training period."""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from agents.sensor.kalman import Kalman
from sim.errors import InputError
from sim.worlds.sensor.world import Sensor

MAX_STATIONS = 256
MAX_WINDOWS = 25_000
MAX_GAPPY_WINDOWS = 2_000
PASSES = 12
RIDGE = 1e-6


def fitted_kalman(world: Sensor, order: int, shrinkage: float | None) -> Kalman:
    """Regresses x(t) on z(t−1) = [x(t−1), ..., x(t−order)], from their joint covariance."""
    nodes = world.nodes
    if nodes > MAX_STATIONS:
        raise InputError(f"the Kalman filter serves at most {MAX_STATIONS} stations, and there are {nodes:,}")
    newest_first = sliding_window_view(world.source.history(), order + 1, axis=1)[..., ::-1].swapaxes(2, 3)
    thinning = 1 + newest_first[..., 0, 0].size // MAX_WINDOWS
    windows = newest_first[:, ::thinning].reshape(-1, (order + 1) * nodes)
    joint = torch.from_numpy(covariance(windows, nodes, shrinkage or world.source.shrinkage))
    prior, across = joint[nodes:, nodes:], joint[nodes:, :nodes]
    transition = torch.linalg.solve(prior, across).T
    return Kalman(transition, joint[:nodes, :nodes] - transition @ across, prior, world.noise)


def covariance(windows: np.ndarray, nodes: int, shrinkage: float) -> np.ndarray:
    """Estimates E[w wᵀ] of windows [count, lags · nodes] with NaN in their gaps, by expectation-maximisation.

    Entries between different stations are multiplied by 1 − shrinkage, since a short history cannot pin them down.
    """
    station = np.arange(windows.shape[1]) % nodes
    kept = np.where(station[:, None] == station, 1, 1 - shrinkage)
    ridge = RIDGE * np.eye(len(station))
    gaps = np.isnan(windows)
    whole, gappy = windows[~gaps.any(1)], windows[gaps.any(1) & ~gaps.all(1)]
    thinning = 1 + len(gappy) // MAX_GAPPY_WINDOWS
    whole, gappy = whole[::thinning], gappy[::thinning]
    certain = whole.T @ whole
    count = len(whole) + len(gappy)
    # The first guess, that the stations move together, is what a station with no history at all is left with.
    joint = (1 + np.eye(len(station))) / 2
    for _ in range(PASSES if len(gappy) else 1):
        precision = np.linalg.inv(joint)
        filled = np.nan_to_num(gappy)
        gap_covariance = np.zeros_like(joint)
        for window, gap, pull in zip(filled, np.isnan(gappy), filled @ precision, strict=True):
            block = np.ix_(gap, gap)
            spread = np.linalg.inv(precision[block])
            window[gap] = -spread @ pull[gap]
            gap_covariance[block] += spread
        joint = kept * (certain + filled.T @ filled + gap_covariance) / count + ridge
    return joint
