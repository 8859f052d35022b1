"""What the world needs of a field, whether it is generated or recorded."""

from typing import Protocol

import numpy as np

from sim.draws import Rows


class Source(Protocol):
    """Station i's value is `level[i]` + `scale` · its anomaly. Both are known from the training period."""

    steps: int
    dt: float
    level: np.ndarray
    scale: float
    shrinkage: float  # what the expert's fit needs by default, given how much history there is

    def at(self, rows: Rows, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each [rows]: the anomaly, whether it is known, and whether it counts toward the episode's score."""

    def history(self) -> np.ndarray:
        """The anomalies of the training period, [stretches, steps, nodes], NaN in the gaps."""

    def variogram(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """[pairs], the mean squared difference between the anomalies of each pair of stations."""
