"""What the bundled controllers lose on a device: to clocks that differ, and to being exported with small packets.

The sizes are those for a Cortex-M4, which needs gcc-arm-none-eabi.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
from flocking_conditions import CONDITIONS, TEST_SEED, interval
from navigation_conditions import FIELDS
from navigation_scale import CLOCKS
from timing import print_row

import sim

EXPORTS = [("flocking", 60), ("flocking", 32), ("navigation", 60), ("navigation", 32), ("navigation_3d", 60)]
EXPORTS += [("sensor", 0), ("grid", 0), ("traffic", 0)]  # 0 is no limit
WORLDS: dict[str, dict[str, Any]] = {"navigation": FIELDS["Crowd"] | {"steps": 300}, "navigation_3d": {"steps": 150}}
CLOSED_LOOP_EPISODES = 4


def tested(name: str, **changes: Any) -> sim.Scenario:
    world = {f"world.{key}": value for key, value in WORLDS.get(name, {}).items()}
    return sim.load(name, world | {"seed": TEST_SEED, "engine": "local", "output.record": False} | changes)


def rise(before: sim.Scenario, after: sim.Scenario) -> str:
    """Gives the rise of the cost in per cent, with its paired interval."""
    first, second = (sim.run(scenario).episodes["cost"] for scenario in (before, after))
    return f"{interval(pd.Series(100 * (second - first) / first.mean()), 2)}%"


def clocks() -> None:
    print_row("Controller", *CONDITIONS, header=True)
    for name in ("flocking", "navigation"):
        pairs = [
            [tested(name, episodes=100, links=links + more) for more in ([], [CLOCKS])] for links in CONDITIONS.values()
        ]
        print_row(f"`{name}`", *(rise(*pair) for pair in pairs))


def exports() -> None:
    print_row("Controller", "Packet", "Flash (kB)", "Memory (kB)", "Operations", "Actions", "Cost", header=True)
    for name, most in EXPORTS:
        with tempfile.TemporaryDirectory() as folder:
            node = sim.export(tested(name), Path(folder), bytes=most or None)
            printed = subprocess.run(["make", "-s", "-C", folder, "check", "size"], check=True, capture_output=True)
            text, data = map(int, printed.stdout.splitlines()[-1].split()[:2])
            simulated = tested(name, episodes=CLOSED_LOOP_EPISODES)
            cost = rise(simulated, sim.load(simulated, {"controller": {"kind": "exported", "folder": folder}}))
        needs = node["needs"]
        sizes = f"{(text + data) / 1000:.0f}", f"{needs['memory'] / 1000:.1f}", f"{needs['operations']:,}"
        print_row(f"`{name}`", f"{node['packet_bytes']} bytes", *sizes, f"{node['distance_from_simulator']:.0e}", cost)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    clocks()
    exports()


if __name__ == "__main__":
    main()
