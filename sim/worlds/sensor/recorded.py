"""The user's own series, split by time into training, validation and test."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sim.draws import TRAINING, VALIDATION, WORLD, Rows
from sim.errors import InputError
from sim.readers.series import read_series
from sim.worlds.sensor.spec import SensorSpec

LEAST_TRAINING, WARM_UP = 8, 24
UNRELATED = 2.0  # the variogram of two independent stations


class Recorded:
    """A run goes through the whole series, and is scored on the test period.

    A validation episode starts a little before the validation period, and a training episode anywhere in the training
    period. Each is scored on its own period, and beyond the end of that finds nothing but gaps.
    """

    shrinkage = 0.01

    def __init__(self, spec: SensorSpec, stations: Sequence[str]) -> None:
        assert spec.series is not None and spec.split is not None
        self.series = read_series(spec.series, stations, spec.variable)
        values = pd.DataFrame(self.series.values)
        values = values if spec.no_data is None else values.mask(values == spec.no_data)
        self.steps, self.dt, self.known = len(values), self.series.dt, values.notna().to_numpy()
        shares = np.cumsum([0, spec.split.training, spec.split.validation])
        self.bounds = np.append(np.rint(shares * self.steps).astype(int), self.steps)
        periods = np.split(self.known.any(1), self.bounds[1:3])
        for name, period, least in zip(
            ("training", "validation", "test"), periods, (LEAST_TRAINING, 1, 1), strict=True
        ):
            if period.sum() < least:
                found = f"the {name} period has readings at {period.sum()} of the {self.steps:,} times"
                raise InputError(f"{spec.series}: {found}, and needs {least}; give more rows, or change split")
        training = values[: self.bounds[1]]
        self.level = training.mean().fillna(training.mean().mean()).to_numpy()
        self.scale = float(np.sqrt(np.nanmean(np.square(training - self.level))))
        if self.scale <= 1e-12 * abs(self.level).max():
            raise InputError(f"{spec.series}: no station's readings vary in the training period")
        # Gaps are never read or scored. They are bridged, within each period, only as targets for `supervise`.
        parts = np.split(np.arange(self.steps), self.bounds[1:3])
        bridged = pd.concat([values.iloc[part].interpolate(limit_direction="both") for part in parts])
        self.anomalies = np.nan_to_num((bridged.to_numpy() - self.level) / self.scale)

    def at(self, rows: Rows, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        period = 0 if rows.episode[0] >= TRAINING else 1 if rows.episode[0] >= VALIDATION else 2
        first, end = self.bounds[period : period + 2]
        time = np.full(len(rows), step + (max(0, first - WARM_UP) if period == 1 else 0))
        if period == 0:
            time += (rows.per_episode().uniform(WORLD)[:, 0] * (end - LEAST_TRAINING)).astype(int)
        cells = np.minimum(time, end - 1), rows.node
        known = self.known[cells] & (time < end)
        return self.anomalies[cells], known, known & (time >= first)

    def history(self) -> np.ndarray:
        return np.where(self.known, self.anomalies, np.nan)[None, : self.bounds[1]]

    def variogram(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """A pair that was never read together gets the median of the others."""
        squares, counts = np.zeros((2, len(first)))
        for stretch in np.array_split(self.history()[0], 1 + self.bounds[1] * len(first) // 10**6):
            differences = stretch[:, first] - stretch[:, second]
            squares, counts = squares + np.nansum(differences**2, 0), counts + np.isfinite(differences).sum(0)
        means = squares / np.maximum(counts, 1)
        return np.where(counts > 0, means, np.median(means[counts > 0]) if counts.any() else UNRELATED)
