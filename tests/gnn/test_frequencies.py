from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.polynomial.polynomial import polyval
from scipy.linalg import block_diag

import gnn
from tests.support import random_graph

LINK = np.array([[0.0, 1], [1, 0]])


def test_a_filter_multiplies_the_transform_by_its_response(random):
    shift, x, taps = random_graph(random, symmetric=True), random.normal(size=(7, 2)), random.normal(size=(4, 2, 3))
    fourier = gnn.Fourier(shift)
    responses = gnn.frequency_response(torch.from_numpy(taps), torch.from_numpy(fourier.frequencies)).numpy()
    filtered = sum(np.linalg.matrix_power(shift, k) @ x @ tap for k, tap in enumerate(taps))
    np.testing.assert_allclose(
        fourier.inverse(np.einsum("ni,nio->no", fourier.transform(x), responses)), filtered, atol=1e-10
    )
    with pytest.raises(gnn.NotApplicable, match="not symmetric"):
        gnn.Fourier(random_graph(random))


@pytest.mark.parametrize("symmetric", [False, True])
def test_the_error_matrix_makes_the_perturbation(symmetric, random):
    for _ in range(20):
        shift, planted = random_graph(random, symmetric=True), random.normal(0, 0.05, (7, 7))
        shift[:-1, :-1] += np.diag(random.uniform(0.1, 1, 6))  # so that no two eigenvalues cancel
        changed = shift + planted.T @ shift + shift @ planted
        upper, lower, error = gnn.relative_distance(shift, changed, symmetric)
        np.testing.assert_allclose(shift + error.T @ shift + shift @ error, changed, atol=1e-9)
        assert upper == pytest.approx(np.linalg.norm(error, 2))
        assert 0 < lower <= min(upper, np.linalg.norm(planted, 2))
        assert np.allclose(error, error.T) if symmetric else np.linalg.norm(error) <= np.linalg.norm(planted)


def test_known_distances(random):
    shift = random_graph(random, symmetric=True)
    assert gnn.relative_distance(shift, shift)[:2] == (0, 0)
    assert gnn.relative_distance(shift, 1.2 * shift)[:2] == pytest.approx((0.1, 0.1))
    weak_link_doubled = gnn.relative_distance(block_diag(LINK, 0.01 * LINK), block_diag(LINK, 0.02 * LINK))
    assert weak_link_doubled[:2] == pytest.approx((0.5, 0.5))  # and not ‖Δ‖/‖S‖, which is 0.01


def test_an_unreachable_shift_is_infinitely_far():
    assert gnn.relative_distance(block_diag(LINK, 0 * LINK), block_diag(LINK, LINK)) == (np.inf, np.inf, None)
    tilted = LINK + np.diag([0.1, -0.1])  # joins λ = 1 and λ = −1, which no symmetric E can
    assert gnn.relative_distance(LINK, tilted, symmetric=True).upper == np.inf
    assert gnn.relative_distance(LINK, tilted).upper == pytest.approx(0.05)


def test_a_design_keeps_its_limits_and_uses_them():
    frequencies, interval, errors = np.linspace(0, 1, 60), (0.0, 1.0), []
    for limit in (0.25, 1, 4):
        taps = gnn.design_filter(frequencies, frequencies > 0.7, 9, interval, limit, gain=1)
        matrices = torch.from_numpy(taps)[:, None, None]
        assert 0.97 * limit < gnn.integral_lipschitz(matrices, interval) <= limit
        assert gnn.largest_gain(matrices, interval) <= 1
        errors.append(abs(polyval(frequencies, taps) - (frequencies > 0.7)).mean())
    assert errors == sorted(errors, reverse=True)


def test_a_design_finds_a_polynomial_that_fits_and_refuses_what_float64_cannot_hold():
    frequencies = np.linspace(-1, 1, 20)
    found = gnn.design_filter(frequencies, polyval(frequencies, [0.5, -1, 0.25]), 4, (-1, 1), limit=5)
    np.testing.assert_allclose(found, [0.5, -1, 0.25, 0], atol=1e-7)
    with pytest.raises(ValueError, match="use fewer"):
        gnn.design_filter(frequencies + 1, frequencies > 0.5, 30, (0, 2), gain=1)


def test_the_manuals_example_runs():
    page, names = Path(__file__).parents[2] / "docs" / "stability.md", {}
    exec(page.read_text("utf-8").split("```python")[1].split("```")[0], names)
    assert names["upper"] == pytest.approx(0.05) and names["constant"] <= 1
