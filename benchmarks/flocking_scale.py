"""The bundled controller, trained on 50 robots for 50 steps, on larger flocks, longer flights and other settings."""

from typing import Any

import numpy as np
from flocking_conditions import CONDITIONS, cell, interval, tested
from scipy.sparse import csgraph
from scipy.spatial import KDTree
from timing import print_row

import sim

SIZES = ((50, 1000, 20, 20_000), (1000, 50, 2, 5000), (10_000, 5, 1, 2000))  # robots, episodes, flights and their steps
LOOKS = 100  # the steps between looks at a long flight
SETTLED = 200  # steps
OTHER_WORLDS: list[dict[str, Any]] = [
    {"dt": 0.002, "steps": 1000},
    {"dt": 0.1},
    {"speed": 0.5},
    {"speed": 8},
    {"speed": 12},
    {"max_acceleration": 2},
    {"radius": 1.3},
    {"neighbours": 3},
]


def long_flights(links: list[dict], nodes: int, episodes: int, steps: int) -> tuple[str, str, str]:
    """Gives the flocks that stay in one piece, the most that a mean velocity moves, and the cost beyond SETTLED."""
    scenario = tested("gnn", links, episodes, nodes=nodes, steps=steps)
    result = sim.run(sim.load(scenario, {"output.record": {"episodes": "all", "every": LOOKS}}))
    states = result.record("states")
    order = np.lexsort((states["node"], states["step"], states["episode"]))
    looks = states["state"][order].astype(float).reshape(episodes, -1, nodes, 4)
    trees = map(KDTree, looks[..., :2].reshape(-1, nodes, 2))
    groups = [csgraph.connected_components(tree.sparse_distance_matrix(tree, 2), directed=False)[0] for tree in trees]
    connected = (np.reshape(groups, (episodes, -1)) == 1).all(1)
    velocity = looks[:, SETTLED // LOOKS :, :, 2:].mean(2)
    drift = np.linalg.norm(velocity - velocity[:, :1], axis=2).max()
    later = result.steps["cost"][SETTLED:].sum() / result.steps["cost"][:SETTLED].sum()
    return f"{connected.sum()} of {episodes}, {steps:,} steps", f"{drift:.4f}", f"{later:+.2%}"


def main() -> None:
    print_row("Links", "Robots", "Cost", "Connected", "Drift (m/s)", "Later cost", header=True)
    for condition, links in CONDITIONS.items():
        for nodes, episodes, flights, steps in SIZES:
            cost = sim.run(tested("gnn", links, episodes, nodes=nodes)).episodes["cost"]
            print_row(condition, f"{nodes:,}", interval(cost), *long_flights(links, nodes, flights, steps))
    print_row("World", "GNN", "`consensus`", header=True)
    for world in OTHER_WORLDS:
        runs = [sim.run(tested(kind, CONDITIONS["50% loss"], 50, **world)) for kind in ("gnn", "consensus")]
        label = ", ".join(f"`{key}: {value}`" for key, value in world.items())
        print_row(label, *(cell(run.episodes) for run in runs))


if __name__ == "__main__":
    main()
