"""Flies ten exported flocking robots, each in a process of its own, over UDP on loopback.

    gnn-sim export flocking --out node
    python fly.py node deliveries.csv

It needs numpy and onnxruntime, and neither torch nor gnn-sim. The log that it writes is a trace, which replay.yaml
beside it replays. Real robots have physics and a radio of limited range. Here `move` and `is_heard` stand in for those.
"""

import argparse
import csv
import importlib
import multiprocessing
import socket
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

ROBOTS = 10
DT = 0.01
RANGE = 2.0  # m
LOSS = 0.2
PATIENCE = 120  # the seconds for which a robot waits for the others

Row = tuple[str, int, int, int]
shared: dict[str, Any] = {}


def start_of(number: int) -> np.ndarray:
    """Gives a robot's x, y, vx and vy at the start. The robots stand in two rows."""
    return np.array([number // 2, number % 2, *np.random.default_rng(number).uniform(-2, 2, 2)])


def move(state: np.ndarray, acceleration: np.ndarray) -> np.ndarray:
    position, velocity = np.split(state, 2)
    return np.concatenate([position + velocity * DT + acceleration * DT**2 / 2, velocity + acceleration * DT])


def is_heard(distance: float, random: np.random.Generator) -> bool:
    return distance <= RANGE and random.random() >= LOSS


def join(barrier: threading.Barrier, ports: Any, positions: Any) -> None:
    """Gives a new process what all robots share: a barrier that keeps them in step, their ports and their positions."""
    shared.update(barrier=barrier, ports=ports, positions=np.frombuffer(positions).reshape(ROBOTS, 2))


def fly(folder: Path, number: int, steps: int) -> tuple[np.ndarray, list[Row]]:
    """Is one robot. Gives its last state, and for each step and each robot in range whether its packet came."""
    sys.path.insert(0, str(folder))
    node = importlib.import_module("node").Node(number)
    barrier, ports, positions = shared["barrier"], shared["ports"], shared["positions"]
    state = start_of(number)
    random = np.random.default_rng([1, number])
    log = []
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as radio:
        radio.bind(("127.0.0.1", 0))
        radio.setblocking(False)
        ports[number] = radio.getsockname()[1]
        for step in range(steps):
            positions[number] = state[:2]
            barrier.wait(PATIENCE)
            distances = np.linalg.norm(positions - state[:2], axis=1)
            others = [other for other in range(ROBOTS) if other != number]
            packet = node.message({"state": state})
            for other in others:
                if packet is not None and is_heard(distances[other], random):
                    radio.sendto(packet, ("127.0.0.1", ports[other]))
            barrier.wait(PATIENCE)
            packets = waiting_packets(radio)
            state = move(state, node.update({"state": state}, packets))
            senders = {int.from_bytes(packet[4:6], "little") for packet in packets}
            in_range = [other for other in others if distances[other] <= RANGE]
            log += [(f"{step * DT:.2f}", other, number, int(other in senders)) for other in in_range]
    return state, log


def waiting_packets(radio: socket.socket) -> list[bytes]:
    packets = []
    while True:
        try:
            packets.append(radio.recv(2048))
        except BlockingIOError:
            return packets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="what `gnn-sim export flocking` wrote")
    parser.add_argument("log", type=Path, help="the deliveries; the starts go into starts.npz beside it")
    parser.add_argument("--steps", type=int, default=100)
    options = parser.parse_args()
    spawn = multiprocessing.get_context("spawn")
    common = spawn.Barrier(ROBOTS), spawn.RawArray("i", ROBOTS), spawn.RawArray("d", 2 * ROBOTS)
    with ProcessPoolExecutor(ROBOTS, spawn, join, common) as pool:
        flights = [pool.submit(fly, options.folder, number, options.steps) for number in range(ROBOTS)]
        ends, logs = zip(*(flight.result() for flight in flights), strict=True)

    starts = np.array([start_of(number) for number in range(ROBOTS)])
    np.savez(options.log.with_name("starts.npz"), positions=starts[None, :, :2], velocities=starts[None, :, 2:])
    with options.log.open("w", newline="") as file:
        csv.writer(file).writerows([("time", "sender", "receiver", "delivery"), *(row for log in logs for row in log)])
    for when, states in (("start", starts), ("end", np.array(ends))):
        print(f"The variance of the velocities at the {when}: {states[:, 2:].var(0).sum():.6g} m^2/s^2")


if __name__ == "__main__":
    main()
