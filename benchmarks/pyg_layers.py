"""Times one pass of PyG layers on the nodes of a large graph, against PyG itself on the whole graph.

python benchmarks/pyg_layers.py [NODES]
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from stability import geometric
from torch import Tensor, nn
from torch_geometric import nn as pyg

import gnn
import sim

WIDTH = 16
DEGREE = 10
REPEATS = 3
LAYERS: dict[str, Callable[[], nn.Module]] = {
    "TAGConv, K = 3": lambda: pyg.TAGConv(WIDTH, WIDTH),
    "GCNConv": lambda: pyg.GCNConv(WIDTH, WIDTH),
    "SAGEConv": lambda: pyg.SAGEConv(WIDTH, WIDTH),
    "GATv2Conv": lambda: pyg.GATv2Conv(WIDTH, WIDTH // 2, heads=2),
    "TransformerConv": lambda: pyg.TransformerConv(WIDTH, WIDTH // 2, heads=2),
    "EdgeConv": lambda: pyg.EdgeConv(nn.Linear(2 * WIDTH, WIDTH)),
    "GAT, 3 layers in one module": lambda: pyg.GAT(WIDTH, WIDTH, 3),
}


def fastest(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """Gives the least processor time of a few calls, in ms, and the result."""
    times = []
    for _ in range(REPEATS):
        started = time.process_time()
        result = function(*arguments)
        times.append(1000 * (time.process_time() - started))
    return min(times), result


@torch.no_grad()
def main(nodes: int = 100_000) -> None:
    torch.set_num_threads(1)
    graph = geometric(np.random.default_rng(0), nodes, DEGREE)
    edge_index: Tensor = torch.tensor(np.array(graph.tocoo().coords[::-1]), dtype=torch.int64)
    print(f"{nodes:,} nodes, {graph.nnz:,} links\n| Layer | PyG, ms | On the nodes, ms | Largest difference |")
    for name, make in LAYERS.items():
        layer = make().eval()
        simulator = sim.Simulator({"world": {"kind": "signal", "graph": graph}, "controller": gnn.from_pyg([layer])})
        state = simulator.reset()
        ours, (_, log) = fastest(simulator.step, state)
        theirs, expected = fastest(layer, state.world["signal"], edge_index)
        print(f"| {name} | {theirs:.0f} | {ours:.0f} | {(log.action - expected).abs().max():.0e} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
