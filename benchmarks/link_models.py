"""The time of a run under each link model, over its time on perfect links."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from timing import best_seconds, flock, print_row

MODELS: list[dict[str, Any]] = [
    {"kind": "loss", "p": 0.3},
    {"kind": "loss", "p": 0.1, "p_far": 0.6},
    {"kind": "burst", "p": 0.3, "mean_length": 10},
    {"kind": "delay", "rounds": 2},
    {"kind": "delay", "jitter": 3},
    {"kind": "cut", "links": [[0, 1], [1, 2]]},
    {"kind": "partition", "fraction": 0.3},
    {"kind": "jam", "radius": 5},
    {"kind": "radio", "power": -40},
    {"kind": "contention", "slots": 20},
    {"kind": "crash", "fraction": 0.1, "until": 100},
    {"kind": "wake", "up_to": 3},
    {"kind": "clock", "rate": 0.9},
    {"kind": "add", "count": 100},
    {"kind": "noise", "std": 0.01},
    {"kind": "quantize", "bits": 16},
    {"kind": "dilation", "epsilon": 0.1},
    {"kind": "relative", "epsilon": 0.1},
    {"kind": "absolute", "epsilon": 0.01},
]


def slowdown(nodes: int, changes: dict[str, Any]) -> float:
    """A short run is repeated more often, since one busy moment of the machine can double it."""
    pair = flock(nodes, 200, {"links": []}), flock(nodes, 200, changes)
    perfect, faulty = best_seconds(*pair, repeats=25 if nodes < 500 else 7)
    return faulty / perfect


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[50, 3000])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.csv")
        trace.write_text("time,sender,receiver,delivery\n" + "".join(f"0,{k},{k + 1},0.5\n" for k in range(49)))
        models = [*MODELS, {"kind": "trace", "file": trace, "unlisted": "delivered"}]
        cases = {f"`{m['kind']}` {', '.join(list(m)[1:])}": {"links": [m]} for m in models}
        cases["`loss` with `hold`"] = {"links": MODELS[:1], "controller.hold": 3}  # type: ignore[dict-item]
        print_row("Link model", *(f"{nodes:,} robots" for nodes in options.nodes), header=True)
        for name, changes in cases.items():
            print_row(name, *(f"{slowdown(nodes, changes):.2f}" for nodes in options.nodes))


if __name__ == "__main__":
    main()
