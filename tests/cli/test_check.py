import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sim.scenario import bundled
from tests.support import EXAMPLES

WITHOUT_TORCH = """
import sys, sim, sim.cli
for name in sys.argv[1:]:
    sim.load(name)
sys.argv[1:] = ["--help"]
try:
    sim.cli.main()
finally:
    assert "torch" not in sys.modules
"""


def test_the_help_and_the_keys_of_every_bundled_scenario_need_no_torch():
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *bundled.examples()], check=True)


@pytest.mark.parametrize(
    ("name", "setting", "message"),
    [
        ("flocking", "links.0={kind: crash, nodes: [50]}", "links.0: there is no node '50'"),
        ("flocking", "output.record.nodes=[x]", "output.record: there is no node 'x'"),
        ("flocking", "controller.weights=grid", "is for the world 'grid', not 'flocking'"),
        ("flocking", "controller.weights=bad.csv", "truncated, or not a safetensors file"),
        ("flocking", "world.starts=bad.csv", "not an .npz file"),
        ("flocking", "links.0={kind: trace, file: bad.csv}", "links.0: "),
        ("signal", "world.graph=bad.csv", "line 3, column 'weight': 'heavy' is not a finite number"),
        ("signal", "world.signal=bad.csv", "world: "),
        ("signal", "links=[{kind: cut, links: [[0, 33]]}]", "there is no link from '0' to '33' to cut"),
        ("signal", "links=[{kind: relative, matrix: bad.csv}]", "'heavy' is not a finite number"),
        ("sensor", "links.0={kind: crash, nodes: [64]}", "there is no node '64'"),
        ("grid", "world.events=[{time: 1, trip: [1, 3]}]", "no line in service joins 1 and 3"),
        ("grid", "world.buses=bad.csv", "no column is called bus"),
        ("traffic", "links=[{kind: crash, nodes: [r9c9]}]", "there is no node 'r9c9'"),
        ("loss_sweep", "sweep={links.0.p: [0, 2]}", "in the sweep's combination links.0.p=2"),
    ],
)
def test_a_bad_file_or_name_is_found(command, name, setting, message):
    Path("bad.csv").write_text("from,to,weight\na,b,1\nb,c,heavy\n")
    status, printed = command("check", name, "--set", setting)
    assert (status, message in printed) == (2, True), printed


@pytest.mark.parametrize("depth", [(), ("--deep",)])
def test_a_check_builds_the_controller(command, depth):
    too_narrow = ("check", "flocking", "--set", "controller={kind: gnn, layers: [{taps: [1]}]}", "--set", "train=null")
    status, printed = command(*too_narrow, *depth)
    assert (status, "the first layer takes 1 features" in printed) == (2, True)


def test_a_fault_that_cannot_reach_the_expert_is_not_held_against_it(command):
    cut = ("check", "sensor", "--set", "links=[{kind: cut, links: [[0, 1]]}]")
    assert command(*cut)[0] == 2
    assert command(*cut, "--set", "controller=expert", "--set", "train=null")[0] == 0


def test_a_deep_check_steps_a_network_that_is_yet_to_be_trained(command):
    world = (EXAMPLES / "escort.py").read_text("utf-8")
    Path("escort.py").write_text(world.replace("error.mean(2)", "error.mean(7)"), "utf-8")
    shutil.copy(EXAMPLES / "escort.yaml", ".")
    assert command("check", "escort.yaml")[0] == 0
    status, printed = command("check", "escort.yaml", "--deep")
    assert (status, "Escort.measure" in printed) == (1, True), printed
