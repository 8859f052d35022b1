"""Time reading a million-link edge list into a Graph, against `pandas.read_csv` of the same file."""

import argparse
import itertools
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import seconds

from sim.readers.graph_spec import GraphSpec
from sim.readers.graphs import read_graph


def write_edges(path: Path, nodes: int, links: int, prefix: str, weighted: bool) -> None:
    """Distinct random pairs, in random order and direction."""
    random = np.random.default_rng(0)
    pairs = pd.DataFrame(np.sort(random.integers(nodes, size=(2 * links, 2)))).drop_duplicates().to_numpy()[:links]
    frame = prefix + pd.DataFrame(random.permuted(pairs, axis=1), columns=["source", "target"]).astype(str)
    if weighted:
        frame["weight"] = random.uniform(0.1, 1, len(frame)).round(6)
    frame.to_csv(path, index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--links", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    print("| Nodes | Labels | Weights | `read_csv`, ms | `read_graph`, ms | Ratio |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "edges.csv"
        for nodes, prefix, weighted in itertools.product(options.nodes, ("", "n", "sensor-"), (False, True)):
            write_edges(path, nodes, options.links, prefix, weighted)
            readers = (partial(pd.read_csv, path), partial(read_graph, GraphSpec(file=path)))
            # The two take turns, so that a busy spell of the machine slows both.
            theirs, ours = np.min([[seconds(read) for read in readers] for _ in range(options.repeats)], axis=0)
            case = f"{nodes:,} | `{prefix}123` | {'yes' if weighted else 'no'}"
            print(f"| {case} | {1000 * theirs:.0f} | {1000 * ours:.0f} | {ours / theirs:.1f} |")


if __name__ == "__main__":
    main()
