"""Cost against the size of a message: narrower recurrent states, and the bundled controller quantised."""

import argparse
from typing import Any

from flocking_conditions import CONDITIONS, cell, tested
from timing import print_row

import sim

WIDTHS = (16, 4, 2)
BITS = ((16, 8), (16, 4), (16, 2), (12, 2), (8, 2))  # a number of the position and velocity, and of the state


def report(label: str, controller: Any, links: list[dict[str, Any]], episodes: int) -> None:
    results = [sim.run(tested(controller, faults + links, episodes)) for faults in CONDITIONS.values()]
    messages = results[0].summary["messages"]
    print_row(label, messages["bytes"] // messages["sent"], *(cell(result.episodes) for result in results))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=500)
    parser.add_argument("--iterations", type=int, default=600, help="of the bundled recipe, for each width")
    options = parser.parse_args()
    print_row("Message", "Bytes", *CONDITIONS, header=True)
    report("Bundled, 4 + 16 numbers", "gnn", [], options.episodes)
    for motion, state in BITS:
        quantized = [
            {"kind": "quantize", "fields": [name], "bits": n} for name, n in (("state", motion), ("layer0", state))
        ]
        report(f"Bundled, at {motion} and {state} bits", "gnn", quantized, options.episodes)
    for width in WIDTHS:
        changes = {"train.layers.0.message": width, "train.iterations": options.iterations, "engine": "local"}
        trained = sim.train(sim.load("flocking", changes | {"train.validation.every": 200}))
        report(f"Trained briefly, 4 + {width}", {"kind": "gnn", "weights": trained.weights}, [], options.episodes)


if __name__ == "__main__":
    main()
