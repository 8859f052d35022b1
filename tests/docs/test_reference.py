"""Checks that the manual's links lead somewhere, and that its reference misses no public name."""

import importlib
import inspect
import re

import pytest

import gnn
import sim
from sim.cli import COMMANDS
from sim.result import Result
from tests.docs.manual import PAGES, ROOT, prose_of, spans_of, text_of

PUBLIC = {
    f"{package.__name__}.{name}": getattr(package, name) for package in (sim, gnn) for name in sorted(package.__all__)
}


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def names_on(page):
    """Gives the code on a page, without the arguments of calls."""
    return {span.partition("(")[0] for span in spans_of(page)}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose_of(page)):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert [page for page in PAGES if f"docs/{page}.md" not in text_of("README")] == ["README"]


def test_every_figure_is_shown():
    manual = "".join(map(text_of, PAGES))
    assert [path.name for path in ROOT.glob("docs/figures/*") if f"figures/{path.name}" not in manual] == []


def test_every_command_is_listed():
    assert set(COMMANDS) <= {span.split()[0] for span in spans_of("scenarios")}


def test_no_public_name_is_missing():
    members = {name for name in dir(Result) if not name.startswith("_")}
    assert (set(PUBLIC) | members) - names_on("python") == set()


def test_the_arguments_are_those_of_the_code():
    for span in spans_of("python"):
        name, _, listed = span.partition("(")
        if name not in PUBLIC or not listed or '"controller.kind"' in listed:
            continue
        actual = list(inspect.signature(PUBLIC[name]).parameters)
        if listed == "...)":
            assert actual == list(inspect.signature(sim.run).parameters), name
        else:
            assert re.findall(r"(?:^|, )\*?(\w+)", listed) == actual, name


def test_the_classes_to_build_on_can_be_imported():
    table = text_of("python").partition("## Classes to build on")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `([\w.]+)` \| ([^|]+)", table, re.MULTILINE)
    assert rows
    for module, names in rows:
        for name in re.findall(r"`(\w+)`", names):
            assert hasattr(importlib.import_module(module), name), f"{module}.{name}"
