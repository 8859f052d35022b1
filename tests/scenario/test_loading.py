import json
import subprocess
import sys

import jsonschema
import pytest
import yaml

import sim
from sim.scenario import bundled
from sim.scenario.json_schema import json_schema

FLOCK = "world: {kind: flocking}\n"
SIGNAL = "world: {kind: signal, graph: {file: edges.csv}}\ncontroller: {kind: gnn, layers: [{taps: [0, 1]}]}\n"


@pytest.fixture
def written(tmp_path):
    (tmp_path / "edges.csv").write_text("from,to\nno,007\n007,7\n7,NA\nNA,1e3\n")

    def write(text):
        (tmp_path / "s.yaml").write_bytes(text.encode())
        return tmp_path / "s.yaml"

    return write


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FLOCK + "episods: 3", "episods: unknown key; did you mean 'episodes'?"),
        ("world: {kind: flocking, node: 3}", "world.node: unknown key; did you mean 'nodes'?"),
        ("world: {kind: floking}", "world.kind: unknown world 'floking'; did you mean 'flocking'?"),
        (FLOCK + "controller: {kind: expret}", "controller.kind: unknown controller 'expret'; did you mean 'expert'?"),
        (FLOCK + "controller: {kind: gnn, weights: flockin}", "did you mean 'flocking'?"),
        (FLOCK + "controller: {kind: gnn, shift: laplace}", "shift: 'laplace' is not valid; did you mean 'laplacian'?"),
        (FLOCK + "controller: {kind: gnn, scale: 0}", "controller.scale: must be a positive number or spectral"),
        (FLOCK + "links: [{kind: loss, p: 0.1}, {kind: los}]", "links.1.kind: unknown link model 'los'; did you mean"),
        (FLOCK + "links: [{kind: loss, p: 1.5}]", "links.0.p: should be less than or equal to 1, not '1.5'"),
        (FLOCK + "links: [{kind: loss, p: nan}]", "links.0.p: should be a finite number"),
        (FLOCK + "links: [{kind: loss}]", "links.0.p: missing"),
        (FLOCK + "links: [{kind: loss, p: 1, from: 5, until: 5}]", "links.0.until: must be later than 'from'"),
        (FLOCK + "links: [{kind: burst, p: 0.9, mean_length: 2}]", "links.0.mean_length: must be at least"),
        (FLOCK + "links: [{kind: crash, nodes: [50]}]", "links.0: there is no node '50'"),
        (FLOCK + "links: [{kind: noise, std: 1, fields: [stat]}]", "no field 'stat'; did you mean 'state'?"),
        (FLOCK + "links: [{kind: quantize, budget: 20}]", "links.0: budget: a message needs at least"),
        (FLOCK + "links: [{kind: rewire, fraction: 1}]", "links.0: this needs a fixed graph"),
        (FLOCK + "engine: {actors: 51}", "engine.actors: 51 actors for 50 nodes"),
        (FLOCK + "episodes: 2.5", "episodes: should be a valid integer"),
        (FLOCK + "episodes: true", "episodes: should be a valid integer"),
        (FLOCK + "controller: {kind: local, wait: 1}", "wait needs the schedule 'rounds'"),
        (FLOCK + "controller: {kind: gnn, layers: [{taps: [1]}]}", "takes 1 features, and the world gives 6"),
        (FLOCK + "controller: {kind: gnn, layers: [{taps: [[[1, 2], [3]]]}]}", "layers.0.taps: must be [K][in][out]"),
        (FLOCK + "output: {record: {episodes: [1]}}", "output.record: there is no episode 1"),
        ("world: {kind: flocking, starts: gone.npz}", "world.starts: no such file"),
        ("world: {kind: flocking, nodes: 2e9}", "too big: 2,000,000,000 nodes would take"),
        ("world: {kind: flocking, nodes: 9000}\nengine: {actors: per-node}", "would fit"),
        (SIGNAL + "links: [{kind: cut, links: [[no, 7]]}]", "links.0: there is no link from 'no' to '7' to cut"),
        (SIGNAL + "links: [{kind: jam, radius: 1}]", "links.0: this needs the nodes' positions"),
        (FLOCK + "seed: 1\nseed: 2", "line 3: the key 'seed' is repeated"),
        (FLOCK + "seed: [1", "line 3: while parsing a flow sequence"),
        (FLOCK + "seed: !!python/object/apply:os.getpid []", "line 2: Python tags are not read"),
        (FLOCK + "links: &a [*a]", "line 2: *a does not refer to a finished anchor"),
        ("a0: &a0 [1, 1]\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}]\n" for k in range(80)), "too large"),
        ("a: " + "[" * 900 + "]" * 900, "nested more than 50 deep"),
        ("", "a scenario is a mapping"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named_with_its_file_and_key(written, text, message):
    path = written(text)
    with pytest.raises(sim.InputError) as error:
        sim.check(path)
    assert str(error.value).startswith(str(path))
    assert message in str(error.value)


def test_yaml_as_people_write_it(written):
    links = "links:\n  - &first {kind: loss, p: 1e-3}\n  - {<<: *first, symmetric: yes}\n  - kind: crash\n"
    path = written("\ufeff" + (SIGNAL + links + "    nodes: [no, 007, 1e3]\nepisodes: 1e1\n").replace("\n", "\r\n"))
    scenario = sim.load(path)
    assert (scenario.episodes, scenario.links[1].p, scenario.links[1].symmetric) == (10, 0.001, True)
    result = sim.run(scenario)
    assert list(result.outputs.index[result.outputs["y0"] != 0]) == ["7", "NA"]
    assert sim.load(result.folder / "scenario.yaml").links == scenario.links


def test_overrides_replace_what_stood_there():
    overrides = {"links.0.p": 0.5, "links.1": {"kind": "delay", "rounds": 2}, "controller.kind": "local"}
    scenario = sim.load("flocking", overrides)
    assert [scenario.links[0].p, scenario.links[1].rounds, scenario.controller.gain] == [0.5, 2, 10]
    again = sim.load(scenario, {"links.1.from": 4, "world.nodes": 9})
    assert [again.links[1].start, again.links[1].rounds, again.world.nodes, scenario.world.nodes] == [4, 2, 9, 50]
    with pytest.raises(sim.InputError, match="'5' is no place in a list of 2"):
        sim.load(scenario, {"links.5.p": 0})


def test_paths_are_relative_to_the_scenario_and_an_override_may_use_the_working_folder(written, tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    for name in ("edges.csv", "other.csv"):
        (tmp_path / "work" / name).write_text("a,b\n")
    assert sim.load(written(SIGNAL)).world.graph.file == tmp_path / "edges.csv"
    assert sim.load(written(SIGNAL), {"world.graph.file": "other.csv"}).world.graph.file == tmp_path / "work/other.csv"
    with pytest.raises(sim.InputError, match="no such file"):
        sim.load(written(SIGNAL.replace("edges", "other")))


@pytest.mark.parametrize("name", bundled.examples())
def test_every_bundled_scenario_is_valid_and_fits_the_json_schema(name):
    sim.check(name)
    values = yaml.safe_load(bundled.examples()[name].read_text("utf-8"))
    jsonschema.validate(values, json.loads(json.dumps(json_schema())))


@pytest.mark.parametrize("wrong", [{"episods": 1}, {"links": [{"kind": "loss", "q": 1}]}, {"controller": "best"}])
def test_the_json_schema_refuses_mistakes(wrong):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"world": {"kind": "flocking"}} | wrong, json_schema())


def test_loading_a_scenario_imports_nothing_heavy():
    load_all = "import sys, sim.cli; [sim.load(name) for name in sim.scenario.bundled.examples()]; print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", load_all], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "sim.links.distortions" in modules
    assert not {"torch", "ray", "numba", "matplotlib"} & set(modules)
