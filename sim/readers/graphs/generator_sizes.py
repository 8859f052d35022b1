"""How large a generator's graph will be, judged before networkx starts to fill the memory with it."""

import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

MAX_SIZE = 20_000_000
_TRIALS_PER_LINK = 50  # a pair that is only tried costs time, but no memory

# Nodes plus links, roughly. Listed are the generators that are much sparser, or grow much faster, than the default.
_SIZES: dict[str, Callable[[Any], float]] = {
    "path cycle star wheel empty ladder circular_ladder full_rary_tree gn gnr scale_free random_labeled_tree "
    "random_internet_as": lambda a: 3 * _count(a.n),
    "barabasi_albert powerlaw_cluster": lambda a: a.n * (1 + a.m),
    "dual_barabasi_albert": lambda a: a.n * (1 + max(a.m1, a.m2)),
    "gnm_random": lambda a: a.n + min(a.m, a.n**2),
    "watts_strogatz newman_watts_strogatz connected_watts_strogatz hkn_harary": lambda a: a.n * (1 + a.k),
    "random_regular": lambda a: a.n * (1 + a.d),
    "circulant": lambda a: a.n * (1 + len(a.offsets)),
    "fast_gnp_random": lambda a: a.n + a.p * a.n**2 / 2,
    "gnp_random erdos_renyi binomial": lambda a: a.n**2 * max(a.p, 1 / _TRIALS_PER_LINK) / 2,
    "random_geometric soft_random_geometric thresholded_random_geometric": lambda a: (
        a.n * a.dim + a.n**2 * min(1.0, 2.0 * a.radius) ** a.dim / 2
    ),
    "grid_2d triangular_lattice hexagonal_lattice": lambda a: 4 * _count(a.m) * _count(a.n),
    "grid": lambda a: (1 + len(a.dim)) * math.prod(map(_count, a.dim)),
    "caveman connected_caveman relaxed_caveman": lambda a: a.l * a.k**2,
    "ring_of_cliques": lambda a: a.num_cliques * a.clique_size**2,
    "stochastic_block_model": lambda a: sum(a.sizes) ** 2 * max(1 / _TRIALS_PER_LINK, *map(max, a.p)) / 2,
    "balanced_tree": lambda a: 4 * max(a.h, float(a.r) ** a.h),
    "hypercube": lambda a: a.n * 2.0**a.n,
    "random_cograph": lambda a: 4.0**a.n / 2,
    "binomial_tree": lambda a: 2 * 2.0**a.n,
    "dorogovtsev_goltsev_mendes mycielski": lambda a: 4 * 3.0**a.n,
    "kneser": lambda a: math.exp(2 * (math.lgamma(a.n + 1) - math.lgamma(a.k + 1) - math.lgamma(a.n - a.k + 1))),
    "navigable_small_world": lambda a: float(a.n) ** (2 * a.dim) / _TRIALS_PER_LINK + a.q * float(a.n) ** a.dim,
    "margulis_gabber_galil": lambda a: 5 * a.n**2,
    "sudoku": lambda a: 2 * a.n**6,
}
_BY_NAME = {name: size for names, size in _SIZES.items() for name in names.split()}
_NOT_SIZES = ("seed", "tries", "max_tries", "max_iters")


def estimate_size(name: str, arguments: dict[str, Any]) -> float:
    """By default, every pair among as many nodes as the whole-number arguments add up to (or, for groups, multiply)."""
    try:
        if size := _BY_NAME.get(name.removesuffix("_graph")):
            return float(size(SimpleNamespace(**arguments)))
    except OverflowError:
        return math.inf
    except (TypeError, ValueError, AttributeError):
        pass  # an argument of another type than usual: networkx judges it, within the default limit
    counts = [max(1, _whole(value)) for key, value in arguments.items() if key not in _NOT_SIZES]
    nodes = math.prod(counts) if name in ("planted_partition_graph", "windmill_graph") else sum(counts)
    return nodes**2 // 2


def _count(nodes: Any) -> float:
    """Many generators take a list of nodes in place of their number."""
    return len(nodes) if isinstance(nodes, list) else float(nodes)


def _whole(value: Any) -> int:
    if isinstance(value, list):
        return sum(map(_whole, value))
    return int(abs(value)) if isinstance(value, int | float) else 0
