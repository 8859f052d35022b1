"""A random field that is a closed formula of place and time, so that any station can be computed alone."""

import numpy as np

from sim.draws import TRAINING, WORLD, Rows
from sim.worlds.sensor.spec import FieldSpec

WAVES = 64
AHEAD, PIECE = 50, 4096  # the steps and the stations that are computed at once
STRETCHES, STRETCH_STEPS = 1000, 25


class Generated:
    """Each episode's anomaly is √(2/M) Σ_m cos(k_m · x/length + ω_m t/duration + φ_m), over M random waves.

    (k, ω) has Student's distribution with 3 degrees of freedom, so the covariance is Matérn's of order 3/2:

        (1 + √3 r) exp(−√3 r),    r² = (distance/length)² + (lag/duration)²
    """

    dt = 3600.0
    shrinkage = 1e-6

    def __init__(self, spec: FieldSpec, positions: np.ndarray, steps: int, seed: int) -> None:
        self.places, self.duration, self.steps, self.seed = positions / spec.length, spec.duration, steps, seed
        self.level, self.scale = np.zeros(len(positions)), spec.deviation

    def at(self, rows: Rows, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        first = step - step % AHEAD
        if rows.memo.get(Generated, [None])[0] != first:
            episodes = np.unique(rows.episode)
            values = self._values(episodes, rows.node[: len(rows) // len(episodes)], first + np.arange(AHEAD))
            rows.memo[Generated] = first, values.transpose(1, 0, 2).reshape(AHEAD, -1)
        always = np.ones(len(rows), bool)
        return rows.memo[Generated][1][step - first].copy(), always, always

    def history(self) -> np.ndarray:
        return self._values(TRAINING + np.arange(STRETCHES), np.arange(len(self.places)), np.arange(STRETCH_STEPS))

    def variogram(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        reach = 3**0.5 * np.linalg.norm(self.places[first] - self.places[second], axis=1)
        return 2 * (1 - (1 + reach) * np.exp(-reach))

    def _values(self, episodes: np.ndarray, nodes: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """[episodes, steps, nodes], by cos(a + b) = cos a cos b − sin a sin b, which makes it a matrix product."""
        shared = Rows.of(self.seed, episodes, np.full(len(episodes), -1))
        normals = shared.normal(WORLD, 6 * WAVES).reshape(-1, 6, WAVES)
        waves = normals[:, :3] / np.sqrt(np.square(normals[:, 3:]).mean(1, keepdims=True))
        values = np.empty((len(episodes), len(steps), len(nodes)))
        for own, wave, phase in zip(values, waves, 2 * np.pi * shared.uniform(WORLD - 1, WAVES), strict=True):
            when = np.outer(steps / self.duration, wave[2]) + phase
            in_time = np.hstack([np.cos(when), -np.sin(when)]) * (2 / WAVES) ** 0.5
            for first in range(0, len(nodes), PIECE):
                where = self.places[nodes[first : first + PIECE]] @ wave[:2]
                own[:, first : first + PIECE] = in_time @ np.hstack([np.cos(where), np.sin(where)]).T
        return values
