"""Files to read, and graphs in a form that is easy to write down."""

from pathlib import Path

import pytest

from sim.readers.graph_spec import GraphSpec
from sim.readers.graphs import read_graph


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(write):
    return lambda content, name="data.csv", **keys: read_graph(GraphSpec(file=write(content, name), **keys))


@pytest.fixture
def links():
    """A graph as {(sender, receiver): weight}, after checking the form that `Graph` promises."""

    def links(graph):
        matrix = graph.matrix
        entries = [(i, j) for i in range(graph.nodes) for j in matrix.indices[matrix.indptr[i] : matrix.indptr[i + 1]]]
        assert entries == sorted(set(entries))
        assert matrix.dtype == float
        assert matrix.data.all()
        return {(graph.labels[j], graph.labels[i]): w for (i, j), w in zip(entries, matrix.data, strict=True)}

    return links


@pytest.fixture
def shared():
    folder = Path(__file__).parents[3] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the third-party data is not in ../shared")
    return folder
