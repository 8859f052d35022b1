"""Other modules that have the names of our packages."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def python(code, folder):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run([sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("file", ["agents.py", "gnn.py", "scenarios.py", "gnn/__init__.py"])
def test_a_file_that_hides_one_of_our_packages_is_named(tmp_path, file):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("1 / 0")
    assert f"{tmp_path / file} hides gnn-sim's own package" in python("import sim", tmp_path).stderr


def test_another_package_named_agents_and_plain_folders_work_beside_ours(tmp_path):
    for name in ("agents", "gnn", "scenarios"):
        (tmp_path / name).mkdir()
    (tmp_path / "agents" / "__init__.py").write_text("Runner = 'theirs'")
    code = "import sim, agents.bus; from agents import Runner; print(Runner, sim.load('flocking').world.kind)"
    assert python(code, tmp_path).stdout == "theirs flocking\n"


def test_we_install_no_file_that_openai_agents_has_too():
    assert not any((ROOT / "agents" / name).exists() for name in ("__init__.py", "py.typed"))
