"""Every flocking controller against every link condition: cost, and the share of episodes with a close call.

The classical controllers are tuned anew for each condition, on validation episodes: once for cost alone, and once
for cost and close calls, as the bundled GNN is trained.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from flocking_conditions import CONDITIONS, cell, tested
from timing import print_row
from tuning import Settings, tuned

import sim

STARTS: dict[str, Settings] = {
    "local": {"kind": "local", "gain": 18, "repulsion": 0.5, "hold": 4},
    "consensus": {"kind": "consensus", "gain": 120, "repulsion": 0.5, "mixing": 1.2, "hold": 2},
}
AIMS = {"cost and close calls": {"cost": 1, "close_call": 30}, "cost": {"cost": 1}}
# A search over a grid of settings found these, for each condition. They cost less than what TUNING's few runs reach.
CHEAPEST = [
    {"kind": "consensus", "gain": 150, "repulsion": 0, "hold": hold, "mixing": mixing}
    for hold, mixing in ((1, 1.4), (0, 1.2), (2, 1.4))
]
TUNING = {"episodes": 120, "runs": 56, "spread": 0.15}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--starts", type=Path, help="also print the table for the episodes of this .npz file")
    options = parser.parse_args()
    rows: dict[str, list[Any]] = {"`expert`": ["expert"] * 3}
    flocks = [sim.load("flocking", {"links": links}) for links in CONDITIONS.values()]
    for kind, start in STARTS.items():
        rows[f"`{kind}`"] = [kind] * 3
        for name, objective in AIMS.items():
            label = f"`{kind}`, tuned for {name}"
            rows[label] = [tuned(flock, start, objective=objective, **TUNING) for flock in flocks]
            print(label, rows[label], flush=True)
    rows["`consensus`, with no repulsion"] = CHEAPEST
    for weights in ("flocking_filter", "flocking_gcnn", "flocking"):
        rows[f"GNN `{weights}`"] = [{"kind": "gnn", "weights": weights}] * 3
    tests = [(options.episodes, None)]
    if options.starts:
        tests.append((len(np.load(options.starts)["positions"]), options.starts))
    for episodes, starts in tests:
        print_row(f"{episodes:,} episodes", *CONDITIONS, header=True)
        for label, controllers in rows.items():
            runs = zip(controllers, CONDITIONS.values(), strict=True)
            print_row(label, *(cell(sim.run(tested(*run, episodes, starts=starts)).episodes) for run in runs))


if __name__ == "__main__":
    main()
