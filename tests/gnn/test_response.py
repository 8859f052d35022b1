import numpy as np
import pytest
import torch

from gnn.response import integral_lipschitz, largest_gain, network_lipschitz


@pytest.mark.parametrize("seed", range(10))
def test_the_constants_are_upper_bounds_within_two_percent(seed):
    random = np.random.default_rng(seed)
    taps, interval = random.normal(size=(random.integers(2, 9), 3, 2)), (-random.random(), 1.2)
    powers, k = np.vander(np.linspace(*interval, 4001), len(taps), increasing=True), np.arange(len(taps))
    for constant, weights in ((largest_gain, powers), (integral_lipschitz, powers * k)):
        largest = np.linalg.norm(np.tensordot(weights, taps, 1), 2, axis=(1, 2)).max()
        assert largest <= constant(torch.from_numpy(taps), interval) <= 1.02 * largest


def test_rescaling_between_layers_does_not_lower_the_networks_constant(random):
    taps, readout = torch.from_numpy(random.normal(size=(4, 1, 5))), torch.from_numpy(random.normal(size=(1, 5, 1)))
    expected = integral_lipschitz(taps, (-1, 1)) * readout.norm()
    assert network_lipschitz([taps / 10, readout * 10], (-1, 1)) == pytest.approx(expected)
