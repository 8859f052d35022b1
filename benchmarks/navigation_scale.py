"""The bundled navigation controller, trained on 32 robots, on larger teams, longer stays and other settings."""

import argparse
import math
from typing import Any

import numpy as np
from flocking_conditions import CONDITIONS, TEST_SEED
from navigation_conditions import FIELDS, cell, run_navigation
from navigation_tuning import TUNED
from timing import print_row

import sim

SIZES = ((64, 60), (1024, 4), (10_000, 1))  # robots, and their episodes
STEPS = {"Open": 700, "Crowd": 400}
TRIPS = {"Open": 4.0, "Crowd": 2.0}  # half the side, so that a trip is as long in a small field as in a large one
STAY = 20_000
LOOKS = 20  # the steps between looks at robots that stay
CLOCKS = {"kind": "clock", "rate": {"between": [0.8, 1]}}
OTHERS: dict[str, tuple[dict[str, Any], list[Any]]] = {
    "Twice the robots": ({"nodes": 128}, []),
    "Three times the obstacles": ({"obstacles": 24}, []),
    "A range of 0.3 m": ({"radius": 0.3}, []),
    "A range of 1 m": ({"radius": 1}, []),
    "90% loss": ({}, [{"kind": "loss", "p": 0.9}]),
    "A delay of 6 steps": ({}, [{"kind": "delay", "rounds": 6}]),
    "Noise of 0.02 on each number": ({}, [{"kind": "noise", "std": 0.02}]),
    "Clocks up to 20% apart": ({}, [CLOCKS]),
}


def scaled(field: str, nodes: int) -> dict[str, Any]:
    """Gives a field with so many robots, at the same density of robots and of obstacles."""
    world = FIELDS[field]
    times = nodes / 64
    size = {"side": world["side"] * math.sqrt(times), "obstacles": round(world["obstacles"] * times)}
    return world | size | {"nodes": nodes, "trip": TRIPS[field], "steps": STEPS[field]}


def sizes() -> None:
    print_row("Field", "Links", *(f"{nodes:,} robots" for nodes, _ in SIZES), header=True)
    for field in TRIPS:
        for condition in ("Perfect links", "Bad links"):
            runs = [
                run_navigation("gnn", CONDITIONS[condition], episodes, scaled(field, nodes))
                for nodes, episodes in SIZES
            ]
            print_row(field, condition, *(f"{run.metrics['success']:.1%}, {run.metrics['time']:.1f} s" for run in runs))


def stays() -> None:
    """Prints how far a robot that has arrived ever strays, from twice the usual horizon on, and what collides then."""
    print_row("Links", "Arrived", "Furthest from its goal (m)", "Later collisions", header=True)
    settled = 2 * FIELDS["Crowd"]["steps"]
    world = {"kind": "navigation", **FIELDS["Crowd"], "steps": settled + STAY}
    record = {"episodes": "all", "every": LOOKS, "from": settled}
    for condition in ("Perfect links", "Bad links"):
        scenario = {"seed": TEST_SEED, "episodes": 2, "world": world, "links": CONDITIONS[condition]}
        result = sim.run(scenario | {"output": {"record": record}})
        safe = result.steps["safe"].to_numpy()
        collisions = round((safe[settled] - safe[-1]) * 2 * 64)
        states = result.record("states")
        furthest = np.max(states["distance"] * states["reached"])
        print_row(condition, f"{result.metrics['reached']:.1%}", f"{furthest:.3f}", collisions)


def others() -> None:
    print_row("The crowd, with", "GNN", "`barrier`, tuned for 50% loss", header=True)
    barrier = {"kind": "barrier", **TUNED["Crowd", "50% loss"]}
    for label, (world, links) in OTHERS.items():
        print_row(
            label,
            *(cell(run_navigation(kind, links, 10, FIELDS["Crowd"] | world).episodes) for kind in ("gnn", barrier)),
        )


def main() -> None:
    parts = {part.__name__: part for part in (sizes, stays, others)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    for name, part in parts.items():
        if only in (None, name):
            part()


if __name__ == "__main__":
    main()
