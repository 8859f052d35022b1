"""The bundled controller, trained on 50 robots for at most 60 steps, on larger flocks and longer flights."""

import numpy as np
from flocking_conditions import CONDITIONS, interval, tested
from scipy.sparse import csgraph
from scipy.spatial import KDTree
from timing import print_row

import sim

SIZES = ((50, 1000, 100), (1000, 50, 5), (10_000, 5, 1))  # robots, episodes of 200 steps, and episodes of 2,000
LOOKS = 100  # the steps between looks at who is in range


def long_flight(links: list[dict], nodes: int, episodes: int) -> tuple[str, str]:
    scenario = tested("gnn", links, episodes, nodes=nodes, steps=2000)
    result = sim.run(sim.load(scenario, {"output.record": {"episodes": "all", "every": LOOKS, "from": LOOKS - 1}}))
    states = result.record("states")
    order = np.lexsort((states["node"], states["step"], states["episode"]))
    trees = map(KDTree, states["state"][order, :2].reshape(-1, nodes, 2))
    groups = [csgraph.connected_components(tree.sparse_distance_matrix(tree, 2), directed=False)[0] for tree in trees]
    connected = (np.reshape(groups, (episodes, -1)) == 1).all(1)
    return f"{connected.sum()} of {episodes}", f"{result.episodes['final_cost'].max() ** 0.5:.3f}"


def main() -> None:
    print_row("Links", "Robots", "Cost", "Against 50", "Connected", "Velocity spread (m/s)", header=True)
    for condition, links in CONDITIONS.items():
        costs = [sim.run(tested("gnn", links, episodes, nodes=nodes)).episodes["cost"] for nodes, episodes, _ in SIZES]
        for (nodes, _, flights), cost in zip(SIZES, costs, strict=True):
            more = f"{cost.mean() / costs[0].mean() - 1:+.1%}"
            print_row(condition, f"{nodes:,}", interval(cost), more, *long_flight(links, nodes, flights))


if __name__ == "__main__":
    main()
