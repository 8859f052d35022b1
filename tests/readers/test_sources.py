"""The `world.graph` section, generators, Python objects and saved graphs."""

import subprocess
import sys
from pathlib import Path
from typing import get_args

import networkx as nx
import numpy as np
import pytest
from pydantic import ValidationError
from scipy import sparse

from sim.errors import InputError
from sim.graph import Graph
from sim.readers.graph_spec import Format, GraphSpec
from sim.readers.graphs import READERS, read_graph, write_graph


def test_the_section_imports_nothing_heavy():
    code = "import sys, sim.readers.graph_spec; print({'pandas', 'scipy', 'networkx', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).strip() == b"set()"


def test_every_format_has_a_reader():
    assert set(READERS) == {*get_args(Format), "generator", "object"}


def test_text_becomes_arguments_and_a_dump_validates_back(write):
    args = {"n": "1e3", "p": "1e-3", "r": "2.0", "periodic": "no", "dim": ["2", "3"], "sizes": "[4, 5]", "name": "pos"}
    spec = GraphSpec.model_validate({"generator": "g", "args": args})
    typed = {"n": 1000, "p": 0.001, "r": 2.0, "periodic": False, "dim": [2, 3], "sizes": [4, 5], "name": "pos"}
    assert repr(spec.args) == repr(typed)
    for each in (spec, GraphSpec.model_validate({"file": str(write("")), "directed": "yes", "radius": "1e-3"})):
        assert GraphSpec.model_validate(each.model_dump(mode="json")) == each


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"file": __file__, "generator": "path"},
        {"file": __file__, "radius": 1, "neighbours": 2},
        {"file": __file__, "args": {"n": 1}},
        {"generator": "path", "radius": 1},
        {"generator": "path", "args": {"n": "nan"}},
        {"object": "text"},
    ],
)
def test_keys_that_disagree(keys):
    with pytest.raises(ValidationError):
        GraphSpec.model_validate(keys)


@pytest.mark.parametrize(("args", "seed"), [({}, 3), ({"seed": "8"}, 8)])
def test_a_generator_is_seeded(args, seed):
    graph = read_graph(GraphSpec(generator="random_geometric", args={"n": "30", "radius": "0.3", **args}), seed=3)
    expected = nx.random_geometric_graph(30, 0.3, seed=seed)
    assert np.array_equal(graph.matrix.toarray(), nx.to_numpy_array(expected))
    assert graph.positions.tolist() == [expected.nodes[node]["pos"] for node in expected]


@pytest.mark.parametrize(
    ("name", "args", "message"),
    [
        ("random_geometrc", {}, "did you mean 'random_geometric_graph'"),
        ("read_gml", {"path": "x"}, "no such generator"),
        ("random_geometric", {"n": 5, "raduis": 1}, "did you mean 'radius'"),
        ("cycle", {}, "args lacks n"),
        ("cycle", {"n": "ten"}, "'n' must be a number"),
        ("barabasi_albert", {"n": 3, "m": 5}, "networkx refused"),
        ("path", {"n": 10**12}, "limit"),
        ("complete", {"n": 10**5}, "limit"),
        ("hypercube", {"n": 5000}, "limit"),
        ("balanced_tree", {"r": 10, "h": 10}, "limit"),
        ("grid", {"dim": [1000, 1000, 1000]}, "limit"),
    ],
)
def test_generator_refusals(name, args, message):
    with pytest.raises(InputError, match=message):
        read_graph(GraphSpec(generator=name, args=args))


def test_python_objects(links):
    dense = np.array([[0, 0], [2, 0]])
    for given in (nx.DiGraph([(0, 1, {"weight": 2})]), dense, sparse.csr_matrix(dense), sparse.dok_array(dense)):
        spec = GraphSpec.model_validate(given)
        assert spec.in_memory
        assert "object" not in spec.model_dump(mode="json")
        assert links(read_graph(spec)) == {("0", "1"): 2}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.ones((2, 3)), "square"),
        (np.array([[np.nan]]), "not a finite number"),
        (np.array([[1j]]), "real numbers"),
        (nx.Graph([(1, "1")]), "the same as text"),
        (nx.Graph(), "no nodes"),
    ],
)
def test_bad_python_objects(given, message):
    with pytest.raises(InputError, match=message):
        read_graph(GraphSpec.model_validate(given))


@pytest.mark.parametrize("positions", [None, np.random.default_rng(0).random((4, 2))])
def test_a_saved_graph_comes_back_exactly(positions, tmp_path, links):
    matrix = sparse.csr_array(([1 / 3, -1e-300, 7.0], ([0, 2, 2], [1, 0, 2])), shape=(4, 4))
    graph = Graph([" b\n", "", "007", 'é,"\0'], matrix, positions)
    spec = write_graph(graph, tmp_path / "graph.npz")
    back = read_graph(GraphSpec.model_validate(spec.model_dump(mode="json")))
    assert (back.labels, links(back)) == (graph.labels, links(graph))
    assert np.array_equal(back.positions, positions)


@pytest.mark.parametrize("damage", [{"data": np.array([{}], object)}, {"indices": [99]}, {"shape": [10**9, 10**9]}])
def test_a_damaged_or_pickled_archive_is_refused(damage, tmp_path):
    arrays = {"format": b"csr", "shape": [1, 1], "data": [1.0], "indices": [0], "indptr": [0, 1]}
    np.savez(tmp_path / "graph.npz", **arrays | damage)
    with pytest.raises(InputError, match="not a saved sparse matrix"):
        read_graph(GraphSpec(file=tmp_path / "graph.npz"))
