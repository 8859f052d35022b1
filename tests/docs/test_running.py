"""Runs every page of the manual in an empty folder, block by block, as a reader would.

The tutorials run exactly as they are written. On the other pages a command gets the further options in `SMALLER`, since
a full training or a start of Ray would take too long. A `yaml` block that is no file is loaded as part of a scenario.
`console` blocks are not run, and test_commands.py checks them.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sim
from sim.scenario import yaml_text
from tests.docs.manual import PAGES, ROOT, Block, blocks_of
from tests.docs.stand_ins import make_stand_ins

ONE_FOLDER = ["tutorial-world", "tutorial-device"]
LANGUAGES = {"sh", "python", "yaml", "console", "csv", "text"}

BRIEF = "--engine local --set episodes=1 --set world.steps=5 --set output.report=false"
FEW_TRIALS = "--set stress.breakdown.episodes=4 --set stress.worst.runs=50 --set stress.worst.episodes=1"
SMALLER = {
    "run flocking": BRIEF,
    "run navigation": BRIEF,
    "run sensor": BRIEF,
    "run grid": BRIEF,
    "run traffic": BRIEF,
    "run demo": BRIEF,
    "sweep loss_sweep": BRIEF,
    "stress flocking": f"{BRIEF} {FEW_TRIALS} --set world.nodes=12",
    "compare spread.yaml": BRIEF,
    "train crowd.yaml": f"{BRIEF} --set train.iterations=2",
    "train flocking": f"{BRIEF} --set train.iterations=2 --set train.validation.episodes=2",
    "stress small.yaml": f"{BRIEF} {FEW_TRIALS}",
}


class Reader:
    """Follows pages in the working folder. `printed` keeps what each program wrote, by its command."""

    def __init__(self, command, smaller):
        self.command = command
        self.smaller = smaller
        self.printed = {}
        self.missing_tools = []

    def follow(self, page):
        for block in blocks_of(page):
            if "needs" in block.marks and not shutil.which(block.marks["needs"]):
                self.missing_tools.append(block.marks["needs"])
            else:
                self.take(block, page)

    def take(self, block: Block, page):
        if "from" in block.marks:
            assert block.code == (ROOT / block.marks["from"]).read_text("utf-8")
        if "file" in block.marks:
            Path(block.marks["file"]).write_text(block.code, "utf-8")
            return
        assert block.language in LANGUAGES, f"nothing runs or checks this block:\n{block.code}"
        if block.language == "yaml":
            make_stand_ins(block.code)
            sim.load({"world": "flocking"} | yaml_text.parse(block.code, page))
        elif block.language == "python":
            exec(block.code, {})
        elif block.language == "sh":
            for line in block.code.splitlines():
                self.type(line)

    def type(self, line):
        program, *arguments = shlex.split(line, comments=True)
        if program == "gnn-sim":
            further = self.smaller.get(" ".join(arguments[:2]), "")
            status, printed = self.command(*arguments, *further.split())
        else:
            path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
            ended = subprocess.run(line, shell=True, env=os.environ | {"PATH": path}, capture_output=True, text=True)
            status = ended.returncode
            printed = ended.stdout + ended.stderr
        assert status == 0, f"{line}\n{printed}"
        self.printed[line] = printed


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_bytes())


@pytest.mark.parametrize("page", [page for page in PAGES if page not in ONE_FOLDER and blocks_of(page)])
def test_a_page_runs(page, command):
    Reader(command, {} if page == "tutorial" else SMALLER).follow(page)


def test_the_tutorials_lead_from_a_world_to_a_device_with_the_results_that_they_state(command):
    reader = Reader(command, {})
    for page in ONE_FOLDER:
        reader.follow(page)

    costs = [summary(folder)["metrics"]["cost"] for folder in ("untuned", "tuned", "trained")]
    assert costs == pytest.approx([0.82, 0.38, 0.25], rel=0.15)
    breaks = [summary(folder)["stress"]["breakdown"]["value"] for folder in ("tuned-stress", "trained-stress")]
    assert breaks == pytest.approx([0.78, 0.89], abs=0.05)
    assert summary("on-device")["metrics"]["cost"] == pytest.approx(summary("in-torch")["metrics"]["cost"], rel=0.02)
    assert json.loads(Path("node/node.json").read_bytes())["packet_bytes"] == 46

    in_python, in_c = (
        [float(line.split()[-1]) for line in reader.printed[program].splitlines()]
        for program in ("python pair.py", "./pair")
    )
    assert in_c == pytest.approx(in_python, abs=0.011)
    assert abs(in_python[0]) < in_python[1] / 2
    if reader.missing_tools:
        pytest.skip(f"all ran but what needs {', '.join(reader.missing_tools)}")
