"""Runs the manual: `sh` and `python` blocks are run in order, and a block marked `file=NAME` is saved first."""

import re
import shlex
from pathlib import Path

import pytest

import sim
from sim.scenario import yaml_text

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RUN = ["tutorial", "scenarios", "sweeps", "links", "training", "extending", "pyg", "stability", "stress", "tuning"]


@pytest.mark.parametrize("page", RUN)
def test_the_code_in_the_manual_runs(page, command):
    blocks = BLOCK.findall((ROOT / "docs" / f"{page}.md").read_text("utf-8"))
    assert blocks
    for language, marks, code in blocks:
        options = dict(mark.split("=") for mark in marks.split())
        if "from" in options:
            assert code == (ROOT / options["from"]).read_text("utf-8")
        if "file" in options:
            Path(options["file"]).write_text(code, "utf-8")
        elif language == "yaml":
            sim.load({"world": "flocking"} | yaml_text.parse(code, page))
        elif language == "python":
            exec(code, {})
        elif language == "sh":
            for line in code.splitlines():
                status, printed = command(*shlex.split(line.removeprefix("gnn-sim ")))
                assert status == 0, printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text("utf-8"))):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings], (
                anchor
            )
