"""No perturbation in a set beats its certificate, and the searches find the worst ones."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest

import gnn
from gnn.search import FailureSearch, ends_of
from tests.support import dense_network, dense_shift, random_graph, random_layers


def case(seed, kind, symmetric=True, nodes=7):
    random = np.random.default_rng(seed)
    adjacency = random_graph(random, nodes, 0.35, symmetric)
    depth = int(random.integers(1, 4))
    widths, taps = random.integers(1, 5, depth + 1), random.integers(1, 5, depth)
    layers = random_layers(random, widths, taps, str(random.choice(["tanh", "relu", "abs", "none"])))
    scale = random.uniform(0.5, 3)
    network = gnn.Network([gnn.Filter.from_taps(**layer) for layer in layers], gnn.Shift(kind, scale))
    x = random.normal(size=(nodes, widths[0]))

    def change(shift):
        before, after = (dense_network(layers, x, [one / scale] * 9) for one in (dense_shift(adjacency, kind), shift))
        return np.linalg.norm(after - before)

    return network, x, adjacency, change


def every_cut(adjacency, kind, k):
    for links in combinations(np.argwhere(np.triu(adjacency + adjacency.T, 1)), k):
        first, second = np.transpose(links)
        left = adjacency.copy()
        left[first, second] = left[second, first] = 0
        yield dense_shift(left, kind, adjacency)


@pytest.mark.parametrize("seed", range(30))
def test_no_lost_links_beat_the_certificate_and_the_search_finds_the_worst(seed):
    kind = ("adjacency", "laplacian", "normalized", "renormalized", "adjacency")[seed % 5]
    network, x, adjacency, change = case(seed, kind, symmetric=seed % 5 < 4)
    k = 1 + seed % 3
    worst = [max(map(change, every_cut(adjacency, kind, count))) for count in range(1, k + 1)]
    assert max(worst) <= gnn.certificate(network, x, adjacency, links=k) * (1 + 1e-9) + 1e-12
    assert gnn.worst_links(network, x, adjacency, k)[1] == pytest.approx(worst[-1], abs=1e-9)


@pytest.mark.parametrize("seed", range(30))
def test_no_relative_error_beats_the_certificate_and_ascent_beats_chance(seed):
    kind = ("adjacency", "laplacian", "mean")[seed % 3]
    network, x, adjacency, change = case(seed, kind, symmetric=seed % 2)
    epsilon = (0.01, 0.05, 0.3)[seed // 3 % 3]
    shift = dense_shift(adjacency, kind)
    errors = epsilon * np.linalg.qr(np.random.default_rng(seed).normal(size=(20, 7, 7)))[0]
    by_chance = max(change(shift + error.T @ shift + shift @ error) for error in errors)
    found = gnn.worst_relative_error(network, x, adjacency, epsilon)
    assert by_chance - 1e-12 <= found <= gnn.certificate(network, x, adjacency, relative=epsilon) * (1 + 1e-9) + 1e-12


def test_both_certificates_are_reached_by_one_hop():
    network = gnn.Network([gnn.Filter.from_taps([0, 1])])
    path = nx.to_numpy_array(nx.path_graph(4))
    assert gnn.certificate(network, [0, 0, 3, 4], path, links=1) == pytest.approx(5)
    ring = nx.to_numpy_array(nx.cycle_graph(400))
    for bound in (
        gnn.certificate(network, np.ones(400), ring, relative=0.1),
        gnn.worst_relative_error(network, np.ones(400), ring, 0.1),
    ):
        assert bound == pytest.approx(0.2 * 2 * 20)


@pytest.mark.parametrize(
    ("kind", "sign", "symmetric", "reason"),
    [("mean", 1, True, "weigh more"), ("adjacency", -1, True, "negative weights"), ("laplacian", 1, False, "directed")],
)
def test_where_a_lost_link_can_enlarge_the_shift_there_is_no_certificate(kind, sign, symmetric, reason):
    network, x, adjacency, _ = case(0, kind, symmetric)
    with pytest.raises(gnn.NotApplicable, match=reason):
        gnn.certificate(network, x, sign * adjacency, links=1)


@pytest.mark.parametrize("seed", range(10))
def test_the_delayed_bound_holds_in_every_step(seed):
    network, x, adjacency, _ = case(seed, "adjacency", symmetric=seed % 2)
    network = gnn.Network(list(network.layers), schedule="delayed")
    random = np.random.default_rng(seed)
    bound = gnn.DelayedBound(network)
    nominal, perturbed = gnn.passes.ClosedForm(network), gnn.passes.ClosedForm(network)
    for step in range(12):
        shift = adjacency * random.uniform(0.2, 1, adjacency.shape)
        changed = shift * (random.random(shift.shape) > 0.3 * (step > 2))
        signal, error = random.normal(size=x.shape), 0.01 * (step > 6) * random.normal(size=x.shape)
        change = np.linalg.norm(perturbed.step(signal + error, [changed]) - nominal.step(signal, [shift]))
        most = bound.step(signal, shift, changed, np.linalg.norm(error))
        assert change <= most * (1 + 1e-9) + 1e-12
        assert step > 2 or most == 0


@pytest.mark.parametrize("parts", [60, 5000, 200_000])
def test_the_search_finds_few_harmful_links_among_many_within_its_runs(parts, random):
    harmful = dict(zip(random.choice(parts, 6, replace=False).tolist(), [9, 7, 5, 3, 2, 1], strict=True))
    tried = []

    def harms(failures):
        tried.extend(failures)
        return [sum(harm for part, harm in harmful.items() if part in failure) for failure in failures]

    chain = np.stack([np.arange(parts), np.arange(parts) + 1], 1)
    assert set(FailureSearch(ends_of(chain, parts + 1), harms, 400).worst(3)) == set(list(harmful)[:3])
    assert len(tried) == len(set(tried)) <= 400


def test_the_search_finds_links_that_harm_only_together():
    pairs = np.array([*nx.complete_graph(20).edges, (3, 20), (9, 20), (15, 20)])

    def harms(failures):
        return [100 * (sum(pairs[link, 1] == 20 for link in one) == 3) + (190 - max(one)) / 1e3 for one in failures]

    assert FailureSearch(ends_of(pairs, 21), harms, 400).worst(3) == (190, 191, 192)
