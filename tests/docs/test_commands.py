"""Checks the commands of the manual that no test runs: those in `console` blocks, and those within sentences.

They install packages, need a cluster or data that is not bundled, or take minutes, as benchmarks and full trainings do.
So this only checks that each parses, and that the scenarios, keys, files, targets and options that it names exist.
"""

import re
import shlex
import tomllib

import pytest
import typer

from sim.cli import COMMANDS, app
from sim.cli.commands import scenario_of
from tests.docs.manual import PAGES, ROOT, commands_not_run
from tests.docs.stand_ins import make_stand_ins


def check_gnn_sim(name, *arguments):
    assert name in COMMANDS
    if not arguments:
        return
    given = typer.main.get_command(app).commands[name].make_context(name, list(arguments)).params
    scenario = given.get("name")
    if scenario is None or scenario.isupper():
        return
    if scenario.endswith(".yaml"):  # the reader's own, so a bundled one takes the options in its place
        scenario = "flocking"
    loaded = scenario_of(scenario, given.get("settings"), given.get("engine"), given.get("actors"))
    if name in ("train", "sweep", "stress"):
        assert getattr(loaded, name) is not None


def check_python(script, *arguments):
    """Looks for each option and each subcommand among the strings of the script."""
    if script == "run_sim.py":
        check_gnn_sim("run", *arguments)
        return
    source = (ROOT / script).read_text("utf-8")
    for word in arguments:
        if word.startswith("--"):
            assert f'"{word}"' in source
        elif word.isalpha() and word.islower():
            assert re.search(rf'"{word}"|def {word}\(', source)


def check_make(*arguments):
    makefile = "sim/exports/templates/Makefile.jinja" if arguments[0] == "-C" else "Makefile"
    assert f"\n{arguments[-1]}:" in (ROOT / makefile).read_text("utf-8")


def check_pip(action, requirement):
    assert action == "install"
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    for listed in re.findall(r"\[(.*)\]", requirement):
        assert set(listed.split(",")) <= set(extras)


def check_pytest(path):
    assert (ROOT / path).exists()


def check_ray(name, *arguments):
    from ray.scripts.scripts import cli

    cli.commands[name].make_context(name, list(arguments))


CHECKS = {
    "gnn-sim": check_gnn_sim,
    "python": check_python,
    "make": check_make,
    "pip": check_pip,
    "pytest": check_pytest,
    "ray": check_ray,
}


@pytest.mark.parametrize("line", sorted({line for page in PAGES for line in commands_not_run(page)}))
def test_a_command_that_is_not_run_names_only_what_exists(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_stand_ins(line)
    program, *arguments = shlex.split(line, comments=True)
    CHECKS[program](*arguments)
