"""How good the search for the worst failures is, how tight a certificate, and how often an interval holds the truth.

python benchmarks/stress.py [search] [harm] [certificates] [penalty] [coverage]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
from flocking_conditions import CONDITIONS, TEST_SEED, tested
from navigation_conditions import FIELDS, run_navigation
from scipy import special
from stability import geometric, network
from timing import print_row

import gnn
import sim
from sim import intervals
from sim.intervals import Estimate
from sim.stress_tests.breakdown import BreakdownSearch

SETS: dict[str, dict[str, Any]] = {"3 links": {"links": 3}, "ε = 0.05": {"relative": 0.05}}
REPEATS = 4000


def tanh_network(random: np.random.Generator, depth: int, shift: gnn.Shift) -> gnn.Network:
    """Gives a network of 2 to 4 taps a layer, and widths from 1 to 8."""
    widths = random.integers(1, 9, depth + 1)
    layers = []
    for inputs, outputs, taps in zip(widths, widths[1:], random.integers(2, 5, depth), strict=False):
        weights = random.normal(0, (taps * inputs) ** -0.5, (taps, inputs, outputs))
        layers.append(gnn.Filter.from_taps(weights, random.normal(0, 0.1, outputs), "tanh"))
    return gnn.Network(layers, shift)


def true_worst(net: gnn.Network, x: np.ndarray, adjacency: np.ndarray, k: int) -> float:
    """Gives the largest change that cutting any k links makes, by trying every such cut on dense matrices."""
    degree = adjacency.sum(1)
    cut = np.array(list(combinations(np.argwhere(np.triu(adjacency)), k)))
    left = np.repeat(adjacency[None], 1 + len(cut), 0)  # the first is the whole graph
    each = 1 + np.arange(len(cut))[:, None]
    left[each, cut[..., 0], cut[..., 1]] = 0
    left[each, cut[..., 1], cut[..., 0]] = 0
    heard = left.sum(2, keepdims=True)
    shifts = {
        "adjacency": lambda: left,
        "mean": lambda: left / heard.clip(min=1),
        "laplacian": lambda: heard * np.eye(len(x)) - left,
        "normalized": lambda: left / np.sqrt(np.outer(degree, degree)).clip(min=1),
    }[net.shift.kind]()
    shifts = shifts / abs(np.linalg.eigvals(shifts[0])).max()
    for layer in gnn.passes.filters(net):
        taps = layer.taps.detach().numpy()
        total = x @ taps[0] + (0 if layer.bias is None else layer.bias.detach().numpy())
        for tap in taps[1:]:
            x = shifts @ x
            total = total + x @ tap
        x = np.tanh(total)
    return float(np.linalg.norm(x - x[0], axis=(1, 2)).max())


def search() -> None:
    """Prints the harm that the search finds over the true worst, on 50 graphs of 10 to 20 nodes."""
    shares: dict[int, list[float]] = {2: [], 3: []}
    for seed in range(1000, 1050):
        random = np.random.default_rng(seed)
        nodes = int(random.integers(10, 21))
        graph = [
            nx.random_geometric_graph(nodes, 0.38, seed=seed),
            nx.gnm_random_graph(nodes, 2 * nodes, seed=seed),
            nx.barabasi_albert_graph(nodes, 2, seed=seed),
        ][seed % 3]
        adjacency = nx.to_numpy_array(graph)
        shift = gnn.Shift(("adjacency", "mean", "laplacian", "normalized")[seed % 4], "spectral")
        net = tanh_network(random, int(random.integers(1, 4)), shift)
        x = random.normal(size=(nodes, net.inputs))
        for k, found in shares.items():
            found.append(gnn.worst_links(net, x, adjacency, k)[1] / true_worst(net, x, adjacency, k))
    print_row("Links", "Mean share of the true worst", "Least", "Graphs below 95%", header=True)
    for k, found in shares.items():
        print_row(k, f"{np.mean(found):.1%}", f"{min(found):.1%}", np.count_nonzero(np.array(found) < 0.95))


def harm() -> None:
    """Prints how much worse the five worst failures make the cost on unseen episodes, and five random ones."""
    crowd = {"world.nodes": 24, "world.side": 2.5, "world.obstacles": 3, "world.steps": 250, "seed": TEST_SEED}
    with tempfile.TemporaryDirectory() as folder:
        start = sim.Simulator("navigation", crowd).reset().world
        layout = {"positions": start["state"][:24, :2], "goals": start["goal"][:24], "obstacles": start["obstacles"][0]}
        np.savez(Path(folder, "one.npz"), **{name: values.numpy() for name, values in layout.items()})  # type: ignore[arg-type]
        one = crowd | {"world.starts": Path(folder, "one.npz")}
        cases: dict[str, tuple[str, dict[str, Any], str]] = {
            "`grid`, links": ("grid", {"seed": TEST_SEED}, "links"),
            "`grid`, buses": ("grid", {"seed": TEST_SEED}, "nodes"),
            "`navigation` on one layout, links": ("navigation", one, "links"),
            "`navigation` on one layout, robots": ("navigation", one, "nodes"),
            "`navigation` on random layouts, robots": ("navigation", crowd, "nodes"),
        }
        print_row("Five failures in", "Intact cost", "Harm of the worst", "Harm of random ones", header=True)
        for label, (name, changes, parts) in cases.items():
            asked = {"stress": {"worst": {parts: 5, "runs": 160}}, "episodes": 40, "engine": "local"}
            found = sim.stress(sim.load(name, changes | asked)).summary["stress"]["worst"]
            harms = (f"{found[key]:.3g} ± {found[f'{key}_margin']:.2g}" for key in ("harm", "random_harm"))
            print_row(label, f"{found['intact']:.3g}", *harms)


def certificates() -> None:
    """Prints the median of the certificate over the worst that a search finds, and the time on a large graph."""
    random = np.random.default_rng(0)
    shift = gnn.Shift("adjacency", "spectral")
    ratios = np.empty((len(SETS), 3, 30))
    for depth, case in np.ndindex(ratios.shape[1:]):
        adjacency = geometric(random, int(random.integers(20, 51)))
        net = tanh_network(random, depth + 1, shift)
        given = net, random.normal(size=(adjacency.shape[0], net.inputs)), adjacency
        found = gnn.worst_links(*given, 3)[1], gnn.worst_relative_error(*given, 0.05)
        ratios[:, depth, case] = [gnn.certificate(*given, **keys) for keys in SETS.values()]
        ratios[:, depth, case] /= found
    large = geometric(random, 100_000)
    net = network(random, (4, 16, 16, 2), (4, 4, 4), shift)
    x = random.normal(size=(100_000, 4))
    print_row("Set", "1 layer", "2 layers", "3 layers", "All", "Least", "100,000 nodes (s)", header=True)
    for (name, keys), own in zip(SETS.items(), ratios, strict=True):
        started = time.perf_counter()
        gnn.certificate(net, x, large, **keys)
        medians = (f"{np.median(part):.1f}" for part in (*own, own))
        print_row(name, *medians, f"{own.min():.2f}", f"{time.perf_counter() - started:.1f}")


def penalty() -> None:
    """Trains the bundled `certified` scenario with and without its penalty, on five seeds."""
    print_row("Training", "Cost", "Certificate", "Worst found", header=True)
    for label, changes in (("Plain", {"train.certificate": None}), ("With the penalty", {})):
        rows = []
        for seed in range(TEST_SEED, TEST_SEED + 5):
            trained = sim.train(sim.load("certified", changes | {"seed": seed, "episodes": 200}))
            asked = {"controller": {"kind": "gnn", "weights": trained.weights}, "seed": seed, "episodes": 4}
            found = sim.stability(sim.load("certified", asked)).summary["stability"]
            rows.append([trained.metrics["cost"], found["certified"], found["found"]])
        print_row(label, *(f"{one.mean:.3f} ± {one.margin:.3f}" for one in map(intervals.of_mean, np.transpose(rows))))


def covered(truth: float, estimate: Callable[[], Estimate], repeats: int = REPEATS) -> float:
    """Gives the share of so many new estimates whose interval holds the truth."""
    return float(np.mean([low <= truth <= high for _, low, high in (estimate() for _ in range(repeats))]))


def coverage() -> None:
    """Prints how often each kind of interval holds the truth. Samples are drawn from many real episodes."""
    random = np.random.default_rng(0)
    gnn_flock, consensus = (
        sim.run(tested(kind, CONDITIONS["50% loss"], 1000)).episodes for kind in ("gnn", "consensus")
    )
    crowd = run_navigation("gnn", CONDITIONS["Bad links"], 150, FIELDS["Crowd"] | {"steps": 300}).episodes
    grid = sim.run(sim.load("grid", {"episodes": 500, "engine": "local"})).episodes
    kinds = {
        "A mean: a flock's cost": (gnn_flock["cost"], intervals.of_metric),
        "A mean: a grid's cost, which is very skewed": (grid["cost"], intervals.of_metric),
        "A paired difference of costs": (gnn_flock["cost"] - consensus["cost"], intervals.of_mean),
        "A share of episodes: close calls": (gnn_flock["close_call"], intervals.of_share),
        "A paired difference of those": (
            gnn_flock["close_call"] - consensus["close_call"],
            intervals.of_share_difference,
        ),
        "A share of robots: success": (crowd["success"], intervals.of_share),
    }
    sizes = (5, 20, 100)
    print_row("Interval", *(f"{size} episodes" for size in sizes), header=True)
    for label, (values, estimate) in kinds.items():
        drawn = (covered(values.mean(), lambda: estimate(random.choice(values, size))) for size in sizes)  # noqa: B023
        print_row(label, *(f"{share:.1%}" for share in drawn))
    print_row("A breakdown", *(f"{covered(0.5, lambda: breakdown(random, size), 300):.1%}" for size in sizes))  # noqa: B023


def breakdown(random: np.random.Generator, episodes: int) -> Estimate:
    """Searches a made-up key at which 95% pass at 0.5. Each value meets new episodes, which is the harder case."""

    def shares(values: list[float]) -> list[Estimate]:
        chances = special.expit(special.logit(0.95) - 15 * (np.array(values) - 0.5))
        return [intervals.of_share(random.random(episodes) < chance) for chance in chances]

    found = BreakdownSearch((0, 1), 0.95, False, shares).answer()
    return Estimate(0, *(found["interval"] or (np.nan, np.nan)))


def main() -> None:
    parts = {part.__name__: part for part in (search, harm, certificates, penalty, coverage)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    for name in parser.parse_args().parts:
        parts[name]()


if __name__ == "__main__":
    main()
