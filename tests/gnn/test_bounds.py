import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import gnn
from benchmarks.stability import geometric, random_ratios
from gnn.enclosure import norm_limit
from gnn.response import largest_gain_on_disc
from tests.support import ACTIVATIONS, SHIFTS, dense_network, dense_shift, random_graph, random_layers


def network_of(layers, shift=None):
    return gnn.Network([gnn.Filter.from_taps(**layer) for layer in layers], shift)


def scalar(*taps, bias=None):
    return gnn.Network([gnn.Filter.from_taps(own, bias) for own in taps])


def perturbed(kind, random, shift, hops):
    """The shift of each hop."""
    nodes, size = len(shift), 10 ** random.uniform(-3, 0.3)
    noise, kept = random.normal(size=shift.shape) / nodes**0.5, random.random(shift.shape) > size / 2
    match kind:
        case "dilation":
            return [(1 + random.choice([-1, 1]) * size) * shift] * hops
        case "relative":
            return [shift + size * (noise.T @ shift + shift @ noise)] * hops
        case "absolute":
            return [shift + size * (noise + noise.T)] * hops
        case "cut":
            return [shift * (kept & kept.T)] * hops
        case "one way":
            return [shift * kept + size * noise] * hops
        case "each hop":
            return [shift * (random.random(shift.shape) > size / 2) * random.uniform(0.5, 2) for _ in range(hops)]


@pytest.mark.parametrize("kind", ["dilation", "relative", "absolute", "cut", "one way", "each hop"])
def test_the_bound_is_never_violated(kind, random, monkeypatch):
    tightest = np.inf
    for case in range(120):
        monkeypatch.setattr("gnn.enclosure.DENSE_NODES", 256 * (case % 2))  # every other case as a large graph is
        depth, nodes = random.integers(1, 4), random.integers(3, 12)
        taps, widths = random.integers(1, 7, depth), random.integers(1, 4, depth + 1)
        layers = random_layers(random, widths, taps, random.choice(list(ACTIVATIONS)))
        shift = dense_shift(random_graph(random, nodes, symmetric=random.random() < 0.7), random.choice(SHIFTS))
        shift, x = shift / random.uniform(0.5, 4), random.normal(size=(nodes, widths[0]))
        hops, error = (
            perturbed(kind, random, shift, sum(taps - 1)),
            random.choice([0, 0.1]) * random.normal(size=x.shape),
        )
        measured = np.linalg.norm(
            dense_network(layers, x + error, hops) - dense_network(layers, x, [shift] * len(hops))
        )
        given = hops if kind == "each hop" or not hops else hops[0]
        bound = gnn.change_bound(network_of(layers), x, shift, given, np.linalg.norm(error), steps=case % 7)
        assert measured <= bound * (1 + 1e-9) + 1e-12
        tightest = min(tightest, bound / measured if measured else np.inf)
    assert tightest < 1.01


def test_a_list_of_one_shift_is_that_shift(random):
    shift, network = random_graph(random, symmetric=True), scalar([0, -3, 0, 4])
    changed, x = shift * 0.9 + 0.01, random.normal(size=7)
    assert gnn.change_bound(network, x, shift, [changed] * 3) == gnn.change_bound(network, x, shift, changed)


def test_the_median_bound_is_within_ten_times_the_change(random):
    ratios = [ratio for depth in (1, 2, 3) for _ in range(15) for ratio in random_ratios(random, depth)]
    assert min(ratios) >= 1 and np.median(ratios) < 10


def test_a_sharp_filter_is_bounded_by_its_response_and_not_by_its_huge_taps(random):
    adjacency = geometric(random, 30)
    shift, x = (adjacency / gnn.spectral_radius(adjacency)).toarray(), random.normal(size=30)
    network = scalar(np.polynomial.chebyshev.cheb2poly([0] * 10 + [1]))
    changed = shift * 0.999
    changed[0], changed[:, 0] = 0, 0
    measured = np.linalg.norm(gnn.forward(network, x, changed) - gnn.forward(network, x, shift))
    assert measured <= gnn.change_bound(network, x, shift, changed) < 30 * measured


def test_the_papers_bound_is_first_order_only():
    shift, x, network = np.array([[0.0, 1], [1, 0]]), np.array([0.6, 0.8]), scalar([0, 0, 0, 0, 1])
    assert np.linalg.norm(gnn.forward(network, x, 1.1 * shift) - gnn.forward(network, x, shift)) == pytest.approx(
        0.4641
    )
    assert 0.4 <= gnn.paper_bound(network, x, shift, 1.1 * shift) <= 0.408
    assert 0.4641 <= gnn.change_bound(network, x, shift, 1.1 * shift) < 0.47
    assert gnn.paper_bound(scalar([0, 1], [0, 0, 1]), x, shift, 1.1 * shift) == pytest.approx(2 * 2 * 0.1, rel=0.02)


PATH = np.array([[0.0, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0]])


@pytest.mark.parametrize(
    ("network", "shift", "changed", "reason"),
    [
        (scalar([0, 1]), np.triu(PATH), 1.1 * np.triu(PATH), "symmetric"),
        (scalar([0, 1]), PATH, PATH + np.eye(3), "only dilations"),
        (scalar([0, 1], bias=[1]), PATH, 1.1 * PATH, "no bias"),
        (scalar([0, 1], [0, 2]), PATH, 1.1 * PATH, "layer 1 reaches 1.41"),
        (scalar(np.ones((2, 1, 2))), PATH, 1.1 * PATH, "one feature"),
    ],
)
def test_the_papers_bound_says_why_it_does_not_apply(network, shift, changed, reason):
    with pytest.raises(gnn.NotApplicable, match=reason):
        gnn.paper_bound(network, np.ones(3), shift, changed)


def test_wrong_shapes_are_named():
    with pytest.raises(ValueError, match="takes 2 hops, and 1 shifts"):
        gnn.change_bound(scalar([0, 1, 1]), np.ones(3), PATH, [PATH])
    with pytest.raises(ValueError, match=r"\[3, 1\] is needed"):
        gnn.change_bound(scalar([0, 1]), np.ones(4), PATH, PATH)


@pytest.mark.parametrize("kind", SHIFTS)
def test_the_limits_for_large_graphs_hold_and_are_close(kind, random):
    shift = gnn.shift_matrix(geometric(random, 300), kind)
    norm = np.linalg.norm(shift.toarray(), 2)
    assert norm <= norm_limit(shift) * (1 + 1e-12) <= 1.6 * norm
    if kind != "mean":
        (low, high), eigenvalues = gnn.spectrum_interval(shift), np.linalg.eigvalsh(shift.toarray())
        assert low - 1e-12 <= eigenvalues[0] and eigenvalues[-1] <= high + 1e-12 <= 1.6 * norm


def test_the_gain_on_a_disc_is_certified(random):
    layer = gnn.Filter.from_taps(taps := random.normal(size=(6, 2, 3)))
    circle = 1.2 * np.exp(1j * np.linspace(0, 2 * np.pi, 5000))
    largest = np.linalg.norm(np.tensordot(np.vander(circle, 6, increasing=True), taps, 1), 2, (1, 2)).max()
    assert largest <= largest_gain_on_disc(layer.taps.detach(), 1.2) <= 1.02 * largest


def test_a_large_graph_needs_nothing_dense(random):
    shift, x, network = geometric(random, 50_000) / 20, random.normal(size=50_000), scalar([0.5, 0.3, 0.2], [1, -1, 1])
    changed = sparse.csr_array(shift * 1.05)
    measured = np.linalg.norm(gnn.forward(network, x, changed) - gnn.forward(network, x, shift))
    assert measured <= gnn.change_bound(network, x, shift, changed) < 20 * measured
    with pytest.raises(gnn.NotApplicable, match="limited to 2,000 nodes"):
        gnn.relative_distance(shift, changed)


@pytest.mark.parametrize("kind", SHIFTS)
@pytest.mark.parametrize("symmetric", [True, False])
def test_the_ranking_agrees_with_dropping_every_link(kind, symmetric, random, monkeypatch):
    """With two taps and no nonlinearity the first order is exact, so there the estimates must be close too."""
    monkeypatch.setattr("gnn.ranking.FEW_LINKS", 0)
    monkeypatch.setattr("gnn.ranking.SUSPECTS", 2)
    graph, x = random_graph(random, 16, 0.3, symmetric), random.normal(size=(16, 2))
    scale = abs(np.linalg.eigvals(dense_shift(graph, kind))).max()
    for widths, taps, activation in (((2, 4, 3), (3, 2), "tanh"), ((2, 5), (2,), "none")):
        layers, harm = random_layers(random, widths, taps, activation, 0.2), {}
        whole = dense_network(layers, x, [dense_shift(graph, kind) / scale] * 3)
        for i, j in np.argwhere(np.triu(graph + graph.T, 1)):
            cut = graph.copy()
            cut[i, j] = cut[j, i] = 0
            harm[i, j] = np.linalg.norm(dense_network(layers, x, [dense_shift(cut, kind, graph) / scale] * 3) - whole)
        ends, found, exact = gnn.rank_links(network_of(layers, gnn.Shift(kind, "spectral")), x, graph, top=3)
        expected = np.array([harm[i, j] for i, j in ends])
        assert len(ends) == len(harm) and exact >= 3
        np.testing.assert_allclose(found[:exact], expected[:exact])
        np.testing.assert_allclose(found[:3], sorted(harm.values(), reverse=True)[:3])
    np.testing.assert_allclose(found, expected, rtol=0.6, atol=1e-12)


@pytest.mark.parametrize("seed", [3, 4, 5, 7])
def test_the_ranking_finds_the_worst_links_where_a_saturated_network_misleads_the_first_order(seed, monkeypatch):
    graph = nx.to_numpy_array(nx.random_geometric_graph(150, 0.13, seed=seed))
    random = np.random.default_rng(seed)
    x = random.normal(size=150)
    hidden = gnn.Filter.from_taps(random.normal(size=(3, 1, 4)), activation="tanh")
    network = gnn.Network([hidden, gnn.Filter.from_taps(random.normal(size=(3, 4, 1)))], gnn.Shift("laplacian"))
    every_link = gnn.rank_links(network, x, graph)
    assert every_link.exact == len(every_link.ends)
    monkeypatch.setattr("gnn.ranking.FEW_LINKS", 0)
    assert np.isin(every_link.harm[:10], gnn.rank_links(network, x, graph).harm[:10]).sum() >= 9


@pytest.mark.parametrize("kind", SHIFTS)
def test_a_large_graphs_cuts_are_worked_out_nearby_with_the_same_result(kind, random, monkeypatch):
    monkeypatch.setattr("gnn.ranking.FEW_LINKS", 0)
    graph, x = geometric(random, 1500, degree=5), random.normal(size=(1500, 2))
    graph.data *= random.uniform(0.5, 1.5, graph.nnz)
    network = network_of(random_layers(random), gnn.Shift(kind, 3.0))
    whole = gnn.rank_links(network, x, graph, top=1)
    monkeypatch.setattr("gnn.ranking.LOCAL_NODES", 0)
    nearby = gnn.rank_links(network, x, graph, top=1)
    assert whole.exact <= 60 < len(whole.ends)
    np.testing.assert_array_equal(nearby.ends, whole.ends)
    np.testing.assert_allclose(nearby.harm, whole.harm)
