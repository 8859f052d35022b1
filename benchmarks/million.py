"""Time per robot-step and peak memory, from 100,000 robots to a million, and as the steps grow."""

import argparse
import json
import resource
import subprocess
import sys

from timing import flock, print_row

import sim

CASES = ((100_000, 100), (100_000, 1000), (1_000_000, 100))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", type=int, nargs=2, metavar=("ROBOTS", "STEPS"), help="run one, in this process")
    options = parser.parse_args()
    if options.case:
        seconds = sim.run(flock(*options.case)).summary["timing"]["simulate_s"]
        print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024]))
        return
    print_row("Robots", "Steps", "ns a robot-step", "Peak memory (GB)", header=True)
    for nodes, steps in CASES:
        command = [sys.executable, __file__, "--case", str(nodes), str(steps)]
        seconds, peak = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        print_row(f"{nodes:,}", f"{steps:,}", f"{1e9 * seconds / (nodes * steps):.0f}", f"{peak / 1e9:.2f}")


if __name__ == "__main__":
    main()
