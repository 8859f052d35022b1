"""The field that the stations read: a generated one, or the user's own series."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from sim.draws import TRAINING, VALIDATION, WORLD, Rows
from sim.errors import InputError
from sim.readers.series import read_series
from sim.worlds.sensor.spec import FieldSpec, SensorSpec

WAVES = 64
AHEAD = 50  # the steps that are computed at once
PIECE = 4096  # the stations that are computed at once
STRETCHES = 1000  # the episodes in a generated history
STRETCH_STEPS = 25
LEAST_TRAINING = 8  # the times with a reading that the training period needs
WARM_UP = 24  # the steps by which a validation episode starts early
MOST_UNEQUAL = 3.0  # a station's deviation is within this factor of the field's
PRIOR_READINGS = 24  # the readings' worth of belief that a station varies as the others do
UNRELATED = 2.0  # the variogram of two independent stations


class FieldSource(Protocol):
    """Says what the world needs of a field, whether it is generated or recorded.

    Station i's value is `level[i]` + `scale` · its anomaly. Its anomaly has the size `deviation[i]`, which is 1
    for a typical station. All three are known from the training period.
    """

    steps: int
    dt: float
    level: np.ndarray
    scale: float
    deviation: np.ndarray
    shrinkage: float  # what the expert's fit needs by default, given how much history there is

    def at(self, rows: Rows, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Gives each row's anomaly, whether it is known, and whether it counts toward the episode's score."""

    def history(self) -> np.ndarray:
        """Gives the anomalies of the training period, [stretches, steps, nodes], NaN in the gaps."""

    def variogram(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Gives the mean squared difference between the anomalies of each pair of stations, [pairs]."""


class Generated:
    """Draws a random field that is a closed formula of place and time, so that any station can be computed alone.

    Each episode's anomaly is √(2/M) Σ_m cos(k_m · x/length + ω_m t/duration + φ_m), over M random waves.

    (k, ω) has Student's distribution with 3 degrees of freedom, so the covariance is Matérn's of order 3/2:

        (1 + √3 r) exp(−√3 r),    r² = (distance/length)² + (lag/duration)²
    """

    dt = 3600.0
    shrinkage = 1e-6

    def __init__(self, spec: FieldSpec, positions: np.ndarray, steps: int, seed: int) -> None:
        self.places = positions / spec.length
        self.duration = spec.duration
        self.steps = steps
        self.seed = seed
        self.level = np.zeros(len(positions))
        self.scale = spec.deviation
        self.deviation = np.ones(len(positions))

    def at(self, rows: Rows, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        first = step - step % AHEAD
        kept_from, kept = rows.memo.get(Generated, (None, None))
        if kept_from != first:
            episodes = np.unique(rows.episode)
            values = self._values(episodes, rows.node[: len(rows) // len(episodes)], first + np.arange(AHEAD))
            kept = values.transpose(1, 0, 2).reshape(AHEAD, -1)
            rows.memo[Generated] = first, kept
        always = np.ones(len(rows), bool)
        return kept[step - first].copy(), always, always

    def history(self) -> np.ndarray:
        return self._values(TRAINING + np.arange(STRETCHES), np.arange(len(self.places)), np.arange(STRETCH_STEPS))

    def variogram(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        reach = 3**0.5 * np.linalg.norm(self.places[first] - self.places[second], axis=1)
        return 2 * (1 - (1 + reach) * np.exp(-reach))

    def whole(self, episode: int) -> np.ndarray:
        """Gives the anomalies of one episode, [steps, nodes]."""
        return self._values(np.array([episode]), np.arange(len(self.places)), np.arange(self.steps))[0]

    def _values(self, episodes: np.ndarray, nodes: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Gives [episodes, steps, nodes] as a matrix product, by cos(a + b) = cos a cos b − sin a sin b."""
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


class Recorded:
    """Holds the user's own series, split by time into training, validation and test.

    A run goes through the whole series, and is scored on the test period.

    A validation episode starts a little before the validation period, and a training episode anywhere in the training
    period. Each is scored on its own period, and beyond the end of that finds nothing but gaps.
    """

    shrinkage = 0.01

    def __init__(self, spec: SensorSpec, stations: Sequence[str]) -> None:
        assert spec.series is not None and spec.split is not None
        self.series = read_series(spec.series, stations, spec.variable, spec.time_format, spec.no_data)
        values = pd.DataFrame(self.series.values)
        self.steps = len(values)
        self.dt = self.series.dt
        self.known = values.notna().to_numpy()
        shares = np.cumsum([0, spec.split.training, spec.split.validation])
        self.bounds = np.append(np.rint(shares * self.steps).astype(int), self.steps)
        training_times, validation_times, test_times = np.split(self.known.any(1), self.bounds[1:3])
        needs = (
            ("training", training_times, LEAST_TRAINING),
            ("validation", validation_times, 1),
            ("test", test_times, 1),
        )
        for name, period, least in needs:
            if period.sum() < least:
                found = f"the {name} period has readings at {period.sum()} of the {self.steps:,} times"
                raise InputError(f"{spec.series}: {found}, and needs {least}; give more rows, or change split")
        training = values[: self.bounds[1]]
        self.level = training.mean().fillna(training.mean().mean()).to_numpy()
        self.scale = float(np.sqrt(np.nanmean(np.square(training - self.level))))
        if self.scale <= 1e-12 * abs(self.level).max():
            raise InputError(f"{spec.series}: no station's readings vary in the training period")
        self.deviation = _deviations(training)
        # Gaps are never read or scored. They are bridged, within each period, only as targets for `supervise`.
        parts = np.split(np.arange(self.steps), self.bounds[1:3])
        bridged = pd.concat([values.iloc[part].interpolate(limit_direction="both") for part in parts])
        self.anomalies = np.nan_to_num((bridged.to_numpy() - self.level) / self.scale)

    def at(self, rows: Rows, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        time = np.full(len(rows), step)
        if rows.episode[0] >= TRAINING:
            first, end = self.bounds[0:2]
            time += (rows.per_episode().uniform(WORLD)[:, 0] * (end - LEAST_TRAINING)).astype(int)
        elif rows.episode[0] >= VALIDATION:
            first, end = self.bounds[1:3]
            time += max(0, first - WARM_UP)
        else:
            first, end = self.bounds[2:4]
        cells = np.minimum(time, end - 1), rows.node
        known = self.known[cells] & (time < end)
        return self.anomalies[cells], known, known & (time >= first)

    def history(self) -> np.ndarray:
        return np.where(self.known, self.anomalies, np.nan)[None, : self.bounds[1]]

    def variogram(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """A pair that was never read together gets the median of the others."""
        squares, counts = np.zeros((2, len(first)))
        stretches = 1 + self.bounds[1] * len(first) // 10**6  # so that about a million differences are held at once
        for stretch in np.array_split(self.history()[0], stretches):
            differences = stretch[:, first] - stretch[:, second]
            squares += np.nansum(differences**2, 0)
            counts += np.isfinite(differences).sum(0)
        means = squares / np.maximum(counts, 1)
        typical = np.median(means[counts > 0]) if counts.any() else UNRELATED
        return np.where(counts > 0, means, typical)


def _deviations(training: pd.DataFrame) -> np.ndarray:
    """Gives how widely each station's readings range, against the mean of the stations.

    The range leaves out a twentieth at each end, so a few wild readings do not change it. A station that was read
    less often than the others, or only briefly, is drawn toward 1.
    """
    ranges = training.quantile(0.95) - training.quantile(0.05)
    counts = training.count()
    ratios = (ranges / np.average(ranges.fillna(0), weights=counts)).fillna(1).clip(1 / MOST_UNEQUAL, MOST_UNEQUAL)
    return (ratios ** (counts / (counts.max() + PRIOR_READINGS))).to_numpy()
