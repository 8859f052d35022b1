"""Series of readings at the four stations of stations.py."""

import numpy as np
import pytest

from tests.worlds.sensor.stations import NAN


@pytest.fixture
def values(random):
    """Four stations that follow one random walk, each at its own level, with a tenth of the values missing."""
    values = 280 + np.arange(4) + random.normal(size=(80, 1)).cumsum(0) + random.normal(0, 0.2, (80, 4))
    return np.where(random.random(values.shape) < 0.1, NAN, values.round(3))


@pytest.fixture
def unequal(random):
    """Four stations that follow one smooth swing, each by its own factor."""
    swing = np.convolve(random.normal(size=419), np.hanning(20), "valid")
    return 280 + np.outer(swing, [0.5, 1, 1, 1.5]).round(3)
