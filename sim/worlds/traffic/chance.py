"""What is random in a city: how many trips begin, and which way vehicles turn."""

import math

import numpy as np

from gnn.kernels.compiling import kernel
from sim.draws import WORLD, Rows

WAVE_SECONDS = 900.0


def demand(rows: Rows, legs: int, seconds: float, variation: float) -> np.ndarray:
    """Gives each approach's demand over its mean, [rows, legs]: 1 + variation · (city + road + sin(2πt/WAVE + φ)).

    `city` is drawn from ±1 for each episode, and `road` and φ for each approach in it.
    """
    if "demand" not in rows.memo:
        level = 2 * (rows.per_episode().uniform(WORLD) + rows.uniform(WORLD - 1, legs) - 1)
        rows.memo["demand"] = level, rows.uniform(WORLD - 2, legs)
    level, start = rows.memo["demand"]
    return 1 + variation * (level + np.sin(2 * np.pi * (seconds / WAVE_SECONDS + start)))


def poisson(rows: Rows, step: int, means: np.ndarray) -> np.ndarray:
    """Draws whole numbers from Poisson distributions with these `means` [rows, legs]."""
    return _quantiles(means.ravel(), rows.uniform(WORLD - 3, means.shape[1], step).ravel()).reshape(means.shape)


def scattered(rows: Rows, step: int, turns: np.ndarray, saturation: np.ndarray) -> np.ndarray:
    """Draws this step's turning shares, about their means `turns` [rows, approach, exit].

    A part 1/√n of an approach's vehicles takes one exit, drawn by the shares, where n is its `saturation`
    [rows, approach]. That gives n vehicles the mean and the variance that they would have if each chose alone.
    """
    return _scatter(turns, saturation, rows.uniform(WORLD - 4, turns.shape[1], step))


@kernel
def _quantiles(means: np.ndarray, draws: np.ndarray) -> np.ndarray:
    counts = np.zeros(len(means))
    for k, mean in enumerate(means):
        if mean > 0:
            count = max(0, int(mean - 8 * math.sqrt(mean)))  # the chance of fewer is below rounding
            chance = math.exp(count * math.log(mean) - mean - math.lgamma(count + 1)) if count else math.exp(-mean)
            left = draws[k] - chance
            while left > 0 and (count < mean or chance > 1e-18):
                count += 1
                chance *= mean / count
                left -= chance
            counts[k] = count
    return counts


@kernel
def _scatter(turns: np.ndarray, saturation: np.ndarray, draws: np.ndarray) -> np.ndarray:
    shares = turns.copy()
    for row, a in np.ndindex(draws.shape):
        together = 1 / math.sqrt(max(1.0, float(saturation[row, a])))
        left = draws[row, a]
        for b in range(turns.shape[2]):
            share = turns[row, a, b]
            shares[row, a, b] = (1 - together) * share + together * (0 <= left < share)
            left -= share
    return shares
