"""Calls a networkx generator by name, unless its graph would be too large for the memory."""

import inspect
import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import networkx as nx

from sim.errors import suggestion
from sim.graph import Graph
from sim.readers.graphs.objects import from_networkx
from sim.readers.graphs.source import GraphSource

_NOT_ONE_GRAPH = {
    "graph_atlas_g",
    "nonisomorphic_trees",
    "number_of_nonisomorphic_trees",
    "random_powerlaw_tree_sequence",
}
GENERATORS: dict[str, Callable[..., Any]] = {
    name: function
    for name, function in sorted(vars(nx.generators).items())
    if callable(function) and not name.startswith("_") and name not in _NOT_ONE_GRAPH
}

MAX_SIZE = 20_000_000
_TRIALS_PER_LINK = 50  # a pair that is only tried costs time, but no memory

# Nodes plus links, roughly, from the arguments `a`, for generators that `_estimate_size` would otherwise misjudge.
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
_SIZE_OF = {name: size for names, size in _SIZES.items() for name in names.split()}
_NOT_SIZES = ("seed", "tries", "max_tries", "max_iters")


def generate(source: GraphSource) -> Graph:
    """Returns the graph of the generator that the scenario names, with or without the `_graph` that ends its name."""
    asked = source.spec.generator or ""
    name = asked if asked in GENERATORS else f"{asked}_graph"
    if name not in GENERATORS:
        raise source.error(None, f"networkx has no such generator; {suggestion(asked, GENERATORS)}")
    defaults = _parameters(GENERATORS[name])
    _check_arguments(source, defaults)
    arguments = dict(source.spec.args)
    if "seed" in defaults and arguments.get("seed") is None:
        arguments["seed"] = source.seed
        source.facts.append(f"seed: {source.seed}")
    if _estimate_size(name, defaults | arguments) > MAX_SIZE:
        raise source.error(None, f"these arguments may give more nodes and links than the limit of {MAX_SIZE:,}")
    try:
        graph = GENERATORS[name](**arguments)
    except Exception as cause:  # generators check little, so a wrong argument surfaces as any kind of error
        raise source.error(None, f"networkx refused {source.spec.args}: {cause or type(cause).__name__}") from cause
    if not isinstance(graph, nx.Graph):
        raise source.error(None, "it does not return a graph")
    return from_networkx(source, graph)


def _parameters(generator: Callable[..., Any]) -> dict[str, Any]:
    """Returns the parameters that a scenario may set, each with its default or with `inspect.Parameter.empty`."""
    return {
        name: parameter.default
        for name, parameter in inspect.signature(generator).parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        and name not in ("create_using", "backend")
    }


def _check_arguments(source: GraphSource, defaults: dict[str, Any]) -> None:
    arguments = source.spec.args
    for key, value in arguments.items():
        if key not in defaults:
            hint = suggestion(key, defaults) if defaults else "it takes none"
            raise source.error(None, f"unknown argument '{key}'; {hint}")
        if isinstance(value, str) and not key.endswith("_name"):  # or "ten" would be the nodes t, e and n
            raise source.error(None, f"'{key}' must be a number, a truth value or a list, not '{value}'")
    required = [key for key, default in defaults.items() if default is inspect.Parameter.empty]
    if missing := [key for key in required if key not in arguments]:
        raise source.error(None, f"args lacks {', '.join(missing)}")


def _estimate_size(name: str, arguments: dict[str, Any]) -> float:
    """Estimates the nodes plus links of a generator's graph.

    For a generator that has no formula, the whole-number arguments are taken for numbers of nodes, all linked.
    """
    try:
        if size := _SIZE_OF.get(name.removesuffix("_graph")):
            return float(size(SimpleNamespace(**arguments)))
    except OverflowError:
        return math.inf
    except (TypeError, ValueError, AttributeError):
        pass  # an argument has an unusual type: networkx judges it, within the estimate below
    counts = [max(1, _total(value)) for key, value in arguments.items() if key not in _NOT_SIZES]
    nodes = math.prod(counts) if name in ("planted_partition_graph", "windmill_graph") else sum(counts)
    return nodes**2 // 2


def _count(nodes: Any) -> float:
    """Counts the nodes of an argument, which many generators take as a number or as a list."""
    return len(nodes) if isinstance(nodes, list) else float(nodes)


def _total(value: Any) -> int:
    """Adds up the whole parts of all the numbers in an argument."""
    if isinstance(value, list):
        return sum(map(_total, value))
    return int(abs(value)) if isinstance(value, int | float) else 0
