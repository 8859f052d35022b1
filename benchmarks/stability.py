"""How tight and how fast the stability bound is, and how good the ranking of links and the detectors.

python benchmarks/stability.py [tightness] [trained] [speed] [ranking] [detectors]
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import torch
from scipy import sparse
from scipy.spatial import KDTree

import gnn
import sim
from gnn.cuts import Cuts


def geometric(random: np.random.Generator, nodes: int, degree: float = 8.0) -> sparse.csr_array:
    """Points in the unit square, in no order, joined within the radius that gives about this mean degree."""
    pairs = KDTree(random.random((nodes, 2))).query_pairs((degree / np.pi / nodes) ** 0.5, output_type="ndarray")
    upper = sparse.csr_array((np.ones(len(pairs)), pairs.T.astype(np.int32)), shape=(nodes, nodes))
    return upper + upper.T


def network(
    random: np.random.Generator, widths: Sequence[int], taps: Sequence[int], shift: gnn.Shift | None = None
) -> gnn.Network:
    layers = []
    for count, (inputs, outputs) in zip(taps, pairwise(widths), strict=True):
        weights = random.normal(0, (count * inputs) ** -0.5, (count, inputs, outputs))
        activation = str(random.choice(["relu", "tanh", "abs"]))
        layers.append(gnn.Filter.from_taps(weights, random.normal(0, 0.1, outputs), activation))
    return gnn.Network(layers, shift)


def symmetric_changes(random: np.random.Generator, shift: sparse.csr_array) -> Iterator[sparse.csr_array]:
    """Yields a dilation, a relative error, an absolute error, and cut links, each of a random size from 1% to 30%."""
    upper = sparse.triu(shift, format="csr")
    dilation, relative, absolute, cut = 0.01 * 30 ** random.random(4)
    yield (1 + dilation) * shift
    error = sparse.diags_array(random.uniform(-relative / 2, relative / 2, shift.shape[0]))
    yield shift + error @ shift + shift @ error
    kept = random.permutation(upper.nnz) >= max(1, cut * upper.nnz)
    for factors in (1 + random.uniform(-absolute, absolute, upper.nnz), kept):
        half = sparse.csr_array((upper.data * factors, upper.indices, upper.indptr), shape=shift.shape)
        yield half + half.T


def ratios(random: np.random.Generator, net: gnn.Network, shift: sparse.csr_array) -> Iterator[float]:
    """Yields the bound over the true change, on a random signal, for each of the `symmetric_changes`."""
    x = random.normal(size=(shift.shape[0], net.inputs))
    for perturbed in symmetric_changes(random, shift):
        if measured := np.linalg.norm(gnn.forward(net, x, perturbed) - gnn.forward(net, x, shift)):
            yield float(gnn.change_bound(net, x, shift, perturbed) / measured)


def small_shift(random: np.random.Generator) -> sparse.csr_array:
    adjacency = geometric(random, int(random.integers(20, 51)))
    return adjacency / gnn.spectral_radius(adjacency)


def random_ratios(random: np.random.Generator, depth: int) -> Iterator[float]:
    net = network(random, random.integers(1, 17, depth + 1).tolist(), random.integers(2, 6, depth).tolist())
    return ratios(random, net, small_shift(random))


def trained_ratios(random: np.random.Generator, depth: int) -> Iterator[float]:
    """Gives the ratios for a random network that is first trained to find the mean of a signal."""
    shift = small_shift(random)
    layers = [{"taps": int(random.integers(2, 6))} for _ in range(depth)]
    hidden = [layer | {"features": int(random.integers(1, 17)), "activation": "tanh"} for layer in layers[:-1]]
    training = {"method": "supervise", "layers": [*hidden, layers[-1]], "iterations": 300, "learning_rate": 0.02}
    world = {"kind": "signal", "graph": shift, "target": "mean", "features": int(random.integers(1, 17))}
    result = sim.train({"seed": int(random.integers(2**31)), "world": world, "train": training})
    net = gnn.Weights.load(result.weights).network
    return (ratio for _ in range(5) for ratio in ratios(random, net, shift))


def tightness(sample: Callable[[np.random.Generator, int], Iterator[float]], networks: int) -> None:
    random = np.random.default_rng(0)
    found = {str(depth): [ratio for _ in range(networks) for ratio in sample(random, depth)] for depth in (1, 2, 3)}
    print("| Layers | Cases | Median of bound / change | Least | 90th percentile |\n|---|--:|--:|--:|--:|")
    for name, values in (found | {"all": [ratio for part in found.values() for ratio in part]}).items():
        median, least, high = np.percentile(values, [50, 0, 90])
        print(f"| {name} | {len(values):,} | {median:.1f} | {least:.2f} | {high:.1f} |", flush=True)


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """Gives the least processor time that the work took in so many repeats."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def speed() -> None:
    """Prints the time of a whole bound, from the two matrices on, as a multiple of one `gnn.forward`."""
    random = np.random.default_rng(0)
    adjacency = geometric(random, 100_000)
    shift = adjacency / gnn.spectral_radius(adjacency)
    dilated, _, noisy, cut = symmetric_changes(random, shift)
    print("| Widths | Taps | Pass, ms | Bound / pass: cut links | dilation | every weight | a loss on each hop |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for widths, taps in (((1, 1), 3), ((1, 16, 1), 3), ((4, 4, 4), 3), ((1, 16, 16, 1), 4), ((16, 16, 16, 16), 5)):
        net = network(random, widths, [taps] * (len(widths) - 1))
        x = random.normal(size=(100_000, widths[0]))
        kept = (shift.data * (random.random(shift.nnz) > 0.1) for _ in range(net.hops))
        lossy = [sparse.csr_array((data, shift.indices, shift.indptr), shape=shift.shape) for data in kept]
        one = seconds(partial(gnn.forward, net, x, shift), 5)
        times = [seconds(partial(gnn.change_bound, net, x, shift, s), 5) for s in (cut, dilated, noisy, lossy)]
        cells = " | ".join(f"{taken / one:.1f}" for taken in times)
        print(f"| {', '.join(map(str, widths))} | {taps} | {1000 * one:.0f} | {cells} |", flush=True)


@patch("gnn.ranking.FEW_LINKS", 0)
def ranking() -> None:
    """Checks the search that serves large graphs, on graphs that are small enough to cut every link."""
    random, spare = np.random.default_rng(2), np.random.default_rng(1)
    gnn.rank_links(network(spare, (1, 1), [2]), np.ones(20), geometric(spare, 20))  # torch's first gradient is slow
    print("| Shift | Widths | Links | Cut | Of the true top ten | Search, s | Every link, s | Times faster |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for kind in ("adjacency", "normalized", "laplacian", "mean"):
        for widths in ((1, 1), (1, 8, 1), (4, 16, 16, 2)):
            adjacency = geometric(random, 1000)
            x = random.normal(size=(1000, widths[0]))
            cuts = Cuts(adjacency, kind, gnn.spectral_radius(gnn.shift_matrix(adjacency, kind)))
            net = network(random, widths, [4] * (len(widths) - 1), gnn.Shift(kind, cuts.scale))
            started = time.process_time()
            ranked = gnn.rank_links(net, x, adjacency)
            quick = time.process_time() - started
            ends = cuts.links[0]
            nominal = gnn.forward(net, x, cuts.shift())
            harm = [np.linalg.norm(gnn.forward(net, x, cuts.shift(link)) - nominal) for link in range(len(ends))]
            slow = time.process_time() - started - quick
            shared = set(map(tuple, ends[np.argsort(harm)[-10:]])) & set(map(tuple, ranked.ends[:10]))
            timing = f"{quick:.2f} | {slow:.1f} | {slow / quick:.0f}"
            counts = f"{len(ends):,} | {ranked.exact} | {len(shared)}"
            print(f"| {kind} | {', '.join(map(str, widths))} | {counts} | {timing} |", flush=True)


def detectors() -> None:
    """Runs the scenario `mixing` on 20 random geometric graphs, where the two eigenvectors are often much alike."""
    graph = {"generator": "random_geometric_graph", "args": {"n": 30, "radius": 0.35}}
    settings = {"world.graph": graph, "engine": "local", "stability.sizes": [], "stability.top": 0}
    runs = [sim.stability(sim.load("mixing", settings | {"seed": seed})).summary["stability"] for seed in range(20)]
    print("| Design | Median accuracy | Median least accuracy | Graphs that keep 0.9 |\n|---|--:|--:|--:|")
    for design in ("sharp", "smooth", "gnn"):
        first, least = (
            np.array([run["claim"]["found"][design][key] for run in runs]) for key in ("accuracy", "least_accuracy")
        )
        print(f"| {design} | {np.median(first):.2f} | {np.median(least):.2f} | {np.sum(least >= 0.9)} |")


def main() -> None:
    parts: dict[str, Callable[[], None]] = {
        "tightness": partial(tightness, random_ratios, 100),
        "trained": partial(tightness, trained_ratios, 5),
        "speed": speed,
        "ranking": ranking,
        "detectors": detectors,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", choices=parts)
    torch.set_num_threads(1)
    for part in parser.parse_args().parts or parts:
        parts[part]()
        print()


if __name__ == "__main__":
    main()
