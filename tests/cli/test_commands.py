import json
from importlib import metadata
from pathlib import Path

import pytest

import sim
from sim.links import LINK_MODELS
from tests.support import SHARED, needs_shared

QUICK = ("--engine", "local", "--set", "episodes=1", "--set", "world.steps=20", "--set", "output.report=false")


def test_the_version_is_printed(command):
    assert command("--version") == (0, f"gnn-sim {metadata.version('gnn-sim')}")


def test_a_repeated_run_is_named_after_its_folder(command):
    command("run", "flocking", *QUICK, "--out", "first")
    command("run", "first/scenario.yaml", "--out", "again")
    assert [sim.open_run(folder).summary["name"] for folder in ("first", "again")] == ["flocking", "first"]


def test_run_prints_its_results_and_numbers_its_folders(command):
    for number, p in ((1, "0"), (2, "5e-1")):
        status, printed = command("run", "flocking", *QUICK, "--set", f"links.0.p={p}")
        result = sim.open_run(f"runs/flocking-{number}")
        assert status == 0
        assert f"cost {result.metrics['cost']:.4g}" in printed
        assert result.summary["messages"]["lost"] / result.summary["messages"]["sent"] == pytest.approx(
            float(p), abs=0.03
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("run", "floking"), "did you mean 'flocking'?"),
        (("run", "flocking", "--engine", "rey"), "engine.kind: 'rey' is not valid; did you mean 'ray'?"),
        (("run", "flocking", "--actors", "0"), "engine.actors: must be a number from 1 up or per-node"),
        (("compare", "flocking", "--set", "links.0.q=1"), "flocking.yaml: links.0.q: unknown key"),
        (("run", "flocking", "--set", "seed"), "expected KEY=VALUE"),
        (("run", "flocking", "--set", "links.0={kind: crash, nodes: [x]}"), "there is no node 'x'"),
        (("train", "signal"), "train: missing"),
        (("graph", "gone.csv"), "no such file"),
    ],
)
def test_bad_input_exits_2_before_ray_starts(command, monkeypatch, arguments, message):
    monkeypatch.setattr("sim.engines.actors.runtime._start", pytest.fail)
    status, printed = command(*arguments)
    assert (status, message in printed) == (2, True), printed
    assert not list(Path().iterdir())


def test_a_run_that_turns_non_finite_exits_1_with_the_step_and_node(command):
    Path("edges.csv").write_text("from,to,weight\na,b,1\nb,c,1e30\n")
    settings = [
        "world.graph={file: edges.csv, directed: true}",
        "dtype=float32",
        "links=[]",
        "controller.shift=adjacency",
    ]
    settings.append("controller.layers=[{taps: [0, 1e30]}]")
    status, printed = command("run", "signal", *(f"--set={setting}" for setting in settings), "--out", "out")
    assert (status, printed) == (1, "error: step 0, node 'c', episode 0: the action is not finite")
    assert not Path("out").exists()


@pytest.mark.parametrize("name", ["mine", "trace", "signal"])
def test_init_writes_a_scenario_that_checks_and_never_overwrites(command, name):
    assert command("init", name)[0] == 0
    assert "# " in Path(f"{name}.yaml").read_text().partition("\n")[2]
    assert "world" in json.loads(Path("gnn-sim.schema.json").read_text())["properties"]
    assert command("check", f"{name}.yaml")[0] == 0
    assert command("init", name)[0] == 2


def test_list_names_everything(command):
    status, printed = command("list")
    assert status == 0
    assert {"flocking", "signal", "consensus", *LINK_MODELS.kinds} <= set(printed.split())


def test_graph_says_what_was_read_and_draws_it(command):
    Path("net.csv").write_text("from;to;weight\n[b]a;$b;0,5\n$b;c;2\nd;d;1\n")
    status, printed = command("graph", "net.csv", "--directed")
    assert status == 0
    for fact in ("nodes 4: '[b]a', '$b'", "links 2, directed", "self-loops 1", "from 0.5 to 2", "isolated nodes 1"):
        assert fact in printed
    assert Path("net-1.png").read_bytes().startswith(b"\x89PNG")


@needs_shared
@pytest.mark.parametrize("name", ["los_adj.csv", "west0067.mtx", "Interoute.graphml", "flights-airport.csv"])
def test_real_graphs_compare_equal(command, name):
    graph = f"world.graph={{file: {SHARED / 'data' / 'graphs' / name}}}"
    settings = ("--set", graph, "--set", "controller.shift=laplacian", "--set", "controller.scale=spectral")
    assert command("compare", "signal", *settings, "--out", "out")[0] == 0
    assert sim.open_run("out").summary["comparison"]["max_abs_error"] < 1e-9


@pytest.mark.parametrize("name", [(), ("run",), ("graph",)])
def test_the_help_shows_no_value_after_a_flag(command, name):
    status, printed = command(*name, "--help")
    assert status == 0
    assert "--help Show this message" in printed
    assert "bool" not in printed.lower()
