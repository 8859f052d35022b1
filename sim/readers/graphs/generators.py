"""networkx's graph generators, by name."""

import inspect
from collections.abc import Callable
from typing import Any

import networkx as nx

from sim.errors import suggestion
from sim.graph import Graph
from sim.readers.graphs.generator_sizes import MAX_SIZE, estimate_size
from sim.readers.graphs.objects import from_networkx
from sim.readers.graphs.source import Source

_NOT_ONE_GRAPH = {
    "graph_atlas_g",
    "nonisomorphic_trees",
    "number_of_nonisomorphic_trees",
    "random_powerlaw_tree_sequence",
}


def generators() -> dict[str, Callable[..., Any]]:
    return {
        name: function
        for name, function in sorted(vars(nx.generators).items())
        if callable(function) and not name.startswith("_") and name not in _NOT_ONE_GRAPH
    }


def generate(source: Source) -> Graph:
    known, asked, arguments = generators(), source.spec.generator or "", dict(source.spec.args)
    name = asked if asked in known else f"{asked}_graph"
    if name not in known:
        raise source.error(None, f"networkx has no such generator; {suggestion(asked, known)}")
    signature = inspect.signature(known[name])
    variadic = [p.name for p in signature.parameters.values() if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    valid = [key for key in signature.parameters if key not in ("create_using", "backend", *variadic)]
    for key in arguments:
        if key not in valid:
            raise source.error(
                None, f"unknown argument '{key}'; {suggestion(key, valid) if valid else 'it takes none'}"
            )
        if isinstance(arguments[key], str) and not key.endswith("_name"):  # or "ten" would be the nodes t, e and n
            raise source.error(None, f"'{key}' must be a number, a truth value or a list, not '{arguments[key]}'")
    defaults = {key: signature.parameters[key].default for key in valid}
    if missing := [key for key in valid if defaults[key] is inspect.Parameter.empty and key not in arguments]:
        raise source.error(None, f"args lacks {', '.join(missing)}")
    if "seed" in valid and arguments.get("seed") is None:
        arguments["seed"] = source.seed
        source.facts.append(f"seed: {source.seed}")
    if estimate_size(name, defaults | arguments) > MAX_SIZE:
        raise source.error(None, f"these arguments may give more nodes and links than the limit of {MAX_SIZE:,}")
    try:
        graph = known[name](**arguments)
    except Exception as cause:  # generators check little, so a wrong argument surfaces as any kind of error
        raise source.error(None, f"networkx refused {source.spec.args}: {cause or type(cause).__name__}") from cause
    if not isinstance(graph, nx.Graph):
        raise source.error(None, "it does not return a graph")
    return from_networkx(source, graph)
