import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sim
from tests.support import EXAMPLES

APART = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
POSSIBLE = shutil.which("unshare") and shutil.which("ip") and not subprocess.run([*APART, "true"]).returncode

CONTROLLER = """
from agents.program import Program

class Smooth(Program):
    hops, schedule = 40, "rounds"

    def start(self, readings):
        return {"x": readings["signal"]}

    def message(self, readings, memory):
        return memory

    def update(self, readings, memory, inbox):
        x = (memory["x"] + inbox.sum("x")) / (1 + inbox.count())
        return {"x": x}, x
"""
SCENARIO = """
dtype: float64
episodes: 50
world: {kind: signal, graph: {file: edges.csv}, features: 8}
controller: {kind: smooth.py:Smooth}
links: [{kind: my_link.py:Congestion, capacity: 3}]
output: {report: false}
"""


@pytest.mark.skipif(not POSSIBLE, reason="needs namespaces")
def test_three_machines_with_no_shared_folder_give_the_single_process_result(tmp_path, random):
    (tmp_path / "smooth.py").write_text(CONTROLLER)
    (tmp_path / "scenario.yaml").write_text(SCENARIO)
    (tmp_path / "edges.csv").write_text(
        "from,to\n" + "".join(f"n{a},n{b}\n" for a, b in random.integers(30, size=(80, 2)))
    )
    shutil.copy(EXAMPLES / "my_link.py", tmp_path)
    script, root = Path(__file__).with_name("cluster.sh"), Path(__file__).parents[2]
    environment = os.environ | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "0" * 64, "PYTHONPATH": str(root)}
    subprocess.run([*APART, "bash", script, sys.executable, tmp_path], env=environment, check=True, timeout=300)

    cluster, alone = sim.open_run(tmp_path / "out"), sim.run(tmp_path / "scenario.yaml")
    np.testing.assert_allclose(cluster.outputs, alone.outputs, rtol=0, atol=1e-9)
    assert cluster.summary["messages"] == alone.summary["messages"]
    crossed = cluster.summary["bytes_between_actors"]["messages"]
    assert all(int(sent) > crossed / 6 > 500_000 for sent in (tmp_path / "sent.txt").read_text().split())
