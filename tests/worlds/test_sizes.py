"""Runs every world with each of its controllers, at sizes on both sides of the thresholds in the code."""

import math
import re

import numpy as np
import pytest

import sim

# The thresholds are at 64, 70, 256, 300, 400, 512, 2,000, 2,048, 4,000, 4,096, 5,000, 8,192 and 10,000 nodes.
SIZES = [4, 67, 280, 450, 600, 2_100, 5_200, 10_100]
CONTROLLERS = {
    "flocking": ["gnn", "local", "consensus", "expert"],
    "navigation": ["gnn", "barrier", "direct", "expert"],
    "sensor": ["gnn", "own", "tikhonov", "expert"],
    "grid": ["gnn", "droop", "dapi", "expert"],
    "traffic": ["gnn", "fixed_time", "max_pressure", "expert"],
    "signal": [{"kind": "gnn", "shift": "normalized", "scale": "spectral", "layers": [{"taps": [0.5, 0.3, 0.2]}]}],
}


def write_case(path, buses):
    """Writes a MATPOWER case of a square mesh, in which every fourth bus has a generator."""
    side = math.isqrt(buses)
    kinds = {bus: 3 if bus == 1 else 2 for bus in range(1, buses + 1, 4)}
    output = 10 * buses / len(kinds)
    links = [(bus, bus + gap) for bus in range(1, buses) for gap in (1, side) if bus + gap <= buses]
    tables = {
        "bus": [f"{bus} {kinds.get(bus, 1)} 10 0 0 0 1 1 0 345 1 1.1 0.9" for bus in range(1, buses + 1)],
        "gen": [f"{bus} {output} 0 100 -100 1 100 1 {2 * output} 0" for bus in kinds],
        "branch": [f"{start} {end} 0 0.05 0 0 0 0 0 0 1 -360 360" for start, end in links],
    }
    text = "".join(f"mpc.{name} = [\n" + ";\n".join(rows) + ";\n];\n" for name, rows in tables.items())
    path.write_text("mpc.baseMVA = 100;\n" + text)
    return path


def world_of(kind, nodes, folder):
    """Gives a world of about so many nodes."""
    if kind == "signal":
        return {"kind": kind, "graph": {"generator": "watts_strogatz_graph", "args": {"n": nodes, "k": 2, "p": 0.1}}}
    if kind == "grid":
        return {"kind": kind, "steps": 4, "case": write_case(folder / "mesh.m", nodes)}
    if kind == "navigation":
        return {"kind": kind, "steps": 4, "nodes": nodes, "side": math.sqrt(nodes), "obstacles": nodes // 2}
    if kind == "traffic":
        rows = math.isqrt(nodes)
        return {"kind": kind, "steps": 4, "grid": {"rows": rows, "columns": math.ceil(nodes / rows)}}
    return {"kind": kind, "steps": 4, "nodes": nodes}


@pytest.mark.parametrize("nodes", SIZES)
@pytest.mark.parametrize("kind", CONTROLLERS)
def test_every_controller_runs_and_is_reported(kind, nodes, tmp_path):
    world = world_of(kind, nodes, tmp_path)
    controllers = CONTROLLERS[kind]
    reported = controllers[SIZES.index(nodes) % min(3, len(controllers))]  # a report takes longer than its run
    for number, controller in enumerate(controllers):
        output = {"report": controller == reported}
        scenario = {"world": world, "controller": controller, "links": [{"kind": "loss", "p": 0.2}], "output": output}
        try:
            result = sim.run(scenario, tmp_path / str(number))
        except sim.InputError as error:
            assert controller == "expert" and nodes > 256 and re.search("at most|up to", str(error)), error
            continue
        assert nodes <= result.summary["graph"]["nodes"] < 1.1 * nodes
        assert np.isfinite(list(result.metrics.values())).all()
        assert (result.folder / "report.html").exists() == output["report"]
