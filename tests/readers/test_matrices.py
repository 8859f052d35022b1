"""Matrices as tables and as Matrix Market."""

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from sim.errors import InputError

MATRIX = np.array([[0, 0.1 + 0.2, 0, 0], [-2, 1, 0, 0], [0, 1 / 3, 0, 0], [0, 0, 0, 0]])
BANNER = "%%MatrixMarket matrix coordinate real general\n"


@pytest.mark.parametrize("labels", [["a", "NA", "c", "d"], ["0", "1", "2", "3"]])
@pytest.mark.parametrize("options", [{}, {"index": False}, {"index_label": "node"}, {"sep": ";", "decimal": ","}])
def test_a_matrix_saved_by_pandas(labels, options, read):
    graph = read(pd.DataFrame(MATRIX, labels, labels).to_csv(**options))
    assert graph.labels == labels
    assert np.array_equal(graph.matrix.toarray(), MATRIX)


@pytest.mark.parametrize(
    ("content", "labels", "matrix"),
    [
        ("0 1 0\n1 0 1\n0 1 0\n", "012", [[0, 1, 0], [1, 0, 1], [0, 1, 0]]),
        ("0,1\n1,0\n", "01", [[0, 1], [1, 0]]),
        ("1,0.5\n2,3\n", "01", [[1, 0.5], [2, 3]]),
        (",b,a\na,1,2\nb,3,4\n", "ab", [[2, 1], [4, 3]]),
        (",A,B\na,1,2\nb,3,4\n", "ab", [[1, 2], [3, 4]]),
        ("a,0,1,0\nb,0,0,2\nc,3,0,0\n", "abc", [[0, 1, 0], [0, 0, 2], [3, 0, 0]]),
    ],
)
def test_small_matrices(content, labels, matrix, read):
    graph = read(content)
    assert (graph.labels, graph.matrix.toarray().tolist()) == (list(labels), matrix)


def test_a_matrix_longer_than_the_rows_that_tell_its_shape(read):
    labels = [f"n{k}" for k in range(130)]
    graph = read(pd.DataFrame(np.eye(130, k=1), labels, labels).to_csv(index_label="id"))
    assert (graph.labels, graph.links) == (labels, 129)


def test_a_table_that_may_be_either_is_asked_about(read):
    content = "1,2,5\n2,3,6\n3,4,7\n"
    with pytest.raises(InputError, match="format: matrix or format: edges"):
        read(content)
    assert (read(content, format="matrix").nodes, read(content, format="edges").nodes) == (3, 4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0,1,0,1\n1,0,1,0\n", "square, and this has 2 rows of 4"),
        ("NaN,1,0,2\n1,0,1,0\n0,1,0,1\n2,0,1,0\n", "line 1, column 1: 'NaN'"),
        ("0,1,0,1\n1,0,1\n0,1,0,1\n1,0,1,0\n", "line 2, column 4: the value is missing"),
        (",a,b,c\na,oops,1,0\nb,1,0,1\nc,0,1,0\n", "line 2, column 'a': 'oops'"),
        (",a,b,c\n,m,m,m\na,0,1,0\nb,1,0,1\nc,0,1,0\n", "line 2, column 1: the value is missing"),
        (",a,b\na,0,1\nb,1,0\nc,0,1\n", "square"),
        (",a,b,c\na,0,1,0\nb,1,0,1\nd,0,1,0\n", "line 4, column 1: no column is labelled 'd'"),
    ],
)
def test_a_damaged_matrix_is_not_taken_for_an_edge_list(content, message, read):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_matrix_keeps_its_direction(read):
    with pytest.raises(InputError, match="drop directed: false"):
        read("0,0.5\n0,0\n", directed=False)


@pytest.mark.parametrize("store", [np.asarray, sparse.coo_array])
@pytest.mark.parametrize(
    ("symmetry", "matrix"),
    [("general", MATRIX), ("symmetric", MATRIX + MATRIX.T), ("skew-symmetric", MATRIX - MATRIX.T)],
)
def test_matrix_market_written_by_scipy(store, symmetry, matrix, tmp_path, read):
    io.mmwrite(tmp_path / "scipy.mtx", store(matrix), symmetry=symmetry)
    graph = read((tmp_path / "scipy.mtx").read_text(), "no ending")
    assert graph.labels == ["1", "2", "3", "4"]
    assert np.array_equal(graph.matrix.toarray(), matrix)


@pytest.mark.parametrize(
    "content",
    [
        BANNER + "2 2 2\n1 2 400\n1 2 600\n",
        BANNER + "2 2 1\n1 2 1000 ",
        "\n" + BANNER.upper() + "2 2 1\r% note\r1 2 +1e+3\r",
        BANNER.replace("real", "integer") + "2 2 1\n1 2 1e3\n",
    ],
    ids=["repeats add up", "a space at the end", "typed by hand", "an exponent among integers"],
)
def test_matrix_market_entries(content, read, links):
    assert links(read(content, "m.mtx")) == {("2", "1"): 1000}


def test_matrix_market_without_entries(read):
    graph = read(BANNER + "3 3 0\n", "m.mtx")
    assert (graph.nodes, graph.links) == (3, 0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("2 2 1\n1 2 1\n", "line 1: expected a banner"),
        (BANNER.replace("real", "complex") + "2 2 1\n1 2 1 1\n", "not complex"),
        (BANNER + "2 3 1\n1 2 1\n", "line 2: a matrix must be square"),
        (BANNER + "99999999999 99999999999 1\n1 2 1\n", "line 2: .* the limit"),
        (BANNER + "2 2 99999999999999\n1 2 1\n", "line 2: .* declared, and 1 follow"),
        (BANNER + "% note\n2 2 1\n0 2 1\n", "line 4: row index out of bounds"),
        (BANNER + "2 2\n1 2 1\n", "line 2: expected the numbers of rows, columns, entries"),
        (BANNER + "2 2 1\n1 2 nan\n", "line 3: expected row, column, value"),
        (BANNER + "2 2 1\n1 2 0,5\n", "line 3: .* found '1 2 0,5'"),
        (BANNER + "2 2 1\n1 2 1.5D+02\n", "line 3: .* found '1 2 1.5D"),
        (BANNER + "2 2 1\n1 2.5 3\n", "line 3: .* found '1 2.5 3'"),
        (BANNER + "2 2 1\n1 2 1e999\n", "from '2' to '1' .* not a finite number"),
        (BANNER.replace("real", "pattern") + "2 2 1\n1 2 5\n", "line 3: expected row, column as"),
        ("%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n", "line 2: 3 entries are declared, and 2 follow"),
        ("%%MatrixMarket matrix array real general\n0 0\n", "no nodes"),
    ],
)
def test_bad_matrix_market(content, message, read):
    with pytest.raises(InputError, match=message):
        read(content, "m.mtx")


@pytest.mark.parametrize(
    "content",
    [
        "bus1,bus2,bus3\n0,0.5,0\n2,0,1\n0.25,3,0\n",
        "t,u,v\n0,0.5,0\n2,0,1\n0.25,3,0\n",
        "0,1,2\n0,0.5,0\n2,0,1\n0.25,3,0\n",
        "a,0,0.5,0\nb,2,0,1\nc,0.25,3,0\n",
    ],
)
def test_a_small_labelled_matrix_is_neither_links_nor_places(content, read):
    assert read(content).matrix.toarray().tolist() == [[0, 0.5, 0], [2, 0, 1], [0.25, 3, 0]]
