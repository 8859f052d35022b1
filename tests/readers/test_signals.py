"""Signal files."""

import numpy as np
import pytest

from sim.errors import InputError
from sim.readers.signals import read_signal


@pytest.mark.parametrize(
    "content",
    [
        "node,a,b\n7,1,2\nalone,3,4\nNA,5,6.5\n007,7,8\n",
        "Readings\n\nNode; a; b;\n7; 1; 2;\nalone; 3; 4;\nNA; 5; 6,5;\n007; 7; 8;\n",
        ",a,b\n7,1,2\nalone,3,4\nNA,5,6.5\n007,7,8\n",
        ",node,a,b\n0,7,1,2\n1,alone,3,4\n2,NA,5,6.5\n3,007,7,8\n",
    ],
)
def test_values_follow_the_graph_and_new_nodes_are_isolated(content, read, write, links):
    before = read("NA,007\n007,7\n")
    graph, values, names = read_signal(write(content, "signal.csv"), before)
    assert (graph.labels, names) == (["NA", "007", "7", "alone"], ["a", "b"])
    assert values.tolist() == [[5, 6.5], [7, 8], [1, 2], [3, 4]]
    assert (links(graph), graph.matrix.shape, before.matrix.shape) == (links(before), (4, 4), (3, 3))


def test_numbers_are_rounded_correctly(read, write):
    random = np.random.default_rng(0)
    expected = random.normal(size=(2, 200)) * 10.0 ** random.integers(-300, 300, size=(2, 200))
    rows = [["node", *range(200)], ["a", *expected[0].tolist()], ["b", *expected[1].tolist()]]
    path = write("\n".join(",".join(map(str, row)) for row in rows), "signal.csv")
    assert np.array_equal(read_signal(path, read("a,b\n"))[1], expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("node,x\na,1\nB,2\n", "no row for the graph's node 'b'; the file has 'B'"),
        ("node,x\na,1\nb,2\na,1\n", "line 4, column 'node': node 'a' already has a row, on line 2"),
        ("node,x\na,1\nb,nan\n", "line 3, column 'x'"),
        ("node,x\na,\nb,1\n", "line 2, column 'x': the value is missing"),
        ("node,x\na,1,5\nb,2,5\n", "line 2: 3 cells"),
        ("a,1\nb,2\n", "line 1: the header is missing"),
        ("node\na\nb\n", "a column per feature"),
    ],
)
def test_refusals(content, message, read, write):
    with pytest.raises(InputError, match=rf"signal\.csv.*{message}"):
        read_signal(write(content, "signal.csv"), read("a,b\n"))
