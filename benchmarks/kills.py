"""Kills an actor at random moments of one run, and compares every file with the undisturbed run's."""

import argparse
import random
import threading
from contextlib import suppress

import psutil
from timing import flock

import sim
from sim.engines.actors.runtime import local_ray


def kill_one(chance: random.Random) -> None:
    actors = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if process.name().startswith("ray::Actor") and process.status() != psutil.STATUS_ZOMBIE:
                actors.append(process)
    if actors:
        chance.choice(actors).kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    kills = parser.parse_args().kills
    chance = random.Random(0)
    links = [
        {"kind": "loss", "p": 0.2},
        {"kind": "delay", "jitter": 2},
        {"kind": "crash", "fraction": 0.05, "until": 90},
    ]
    changes = {"links": links, "controller": "gnn", "engine": {"actors": 2, "checkpoint": 150}}
    scenario = flock(500, 400 * (kills + 2), changes)
    moments = sorted((k + chance.random()) / (kills + 2) for k in range(kills))

    def progress(task: str, done: float) -> None:
        if moments and done > moments[0]:
            moments.pop(0)
            threading.Timer(chance.uniform(0, 0.05), kill_one, [chance]).start()

    with local_ray():
        undisturbed, disturbed = sim.run(scenario), sim.run(scenario, progress=progress)
    names = [
        path.relative_to(disturbed.folder) for path in disturbed.folder.rglob("*") if path.suffix in (".csv", ".npz")
    ]
    same = sum((disturbed.folder / name).read_bytes() == (undisturbed.folder / name).read_bytes() for name in names)
    print(f"{disturbed.summary['restarts']} restarts; {same} of {len(names)} result files are the same, byte for byte")


if __name__ == "__main__":
    main()
