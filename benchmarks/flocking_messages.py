"""Cost against the size of a message: the bundled controller, quantised."""

import argparse
from typing import Any

from flocking_conditions import CONDITIONS, cell, tested
from timing import print_row

import sim

BITS = ((16, 8), (12, 4), (8, 4))  # a number of the state and the estimate, and any other


def report(label: str, controller: Any, links: list[dict[str, Any]], episodes: int) -> None:
    results = [sim.run(tested(controller, faults + links, episodes)) for faults in CONDITIONS.values()]
    messages = results[0].summary["messages"]
    print_row(label, messages["bytes"] // messages["sent"], *(cell(result.episodes) for result in results))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=500)
    options = parser.parse_args()
    print_row("Message", "Bytes", *CONDITIONS, header=True)
    report("Unquantised", "gnn", [], options.episodes)
    for motion, other in BITS:
        quantized = [
            {"kind": "quantize", "fields": ["state", "estimate"], "bits": motion},
            {"kind": "quantize", "fields": ["weight", "layer0"], "bits": other},
        ]
        report(f"At {motion} and {other} bits", "gnn", quantized, options.episodes)


if __name__ == "__main__":
    main()
