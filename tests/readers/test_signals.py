"""Signal files."""

import numpy as np
import pytest

import sim
from sim.errors import InputError
from sim.readers.signals import read_signal
from sim.reports.headlines import headlines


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


def test_a_row_of_totals_is_no_node(read, write):
    content = "node,x\na,1\nb,2\nc,4\nGrand Total,7\n"
    graph, values, _ = read_signal(write(content, "signal.csv"), read("a,b\nb,c\n"))
    assert (graph.labels, values.tolist()) == (["a", "b", "c"], [[1], [2], [4]])
    with pytest.raises(InputError, match=r"line 5, .*'Razem' is not in the graph, and its values are the sums"):
        read_signal(write(content.replace("Grand Total", "Razem"), "signal.csv"), graph)
    assert read_signal(write("node,x\na,1\nTotal,1\n", "signal.csv"), read("a,Total\n"))[0].nodes == 2


def scenario(write, taps):
    world = {"kind": "signal", "graph": write("a,b\n"), "signal": write("node,x,y\na,1,2\nb,3,4\n", "signal.csv")}
    return {"world": world, "controller": {"kind": "gnn", "layers": [{"taps": [taps]}]}}


def test_a_first_layer_that_is_too_wide_is_named(write):
    with pytest.raises(InputError, match=r"has 2 features \(x, y\), and the controller's first layer takes 5"):
        sim.check(scenario(write, [[1]] * 5))


def test_a_run_says_how_each_file_was_read(write):
    trace = {"kind": "trace", "file": write("0 a b 1\n0 b a 1\n", "trace.txt")}
    summary = sim.run(scenario(write, [[1]] * 2) | {"links": [trace]}).summary
    assert [line.partition(";")[0] for name, line in headlines(summary) if name == "read"] == [
        "data.csv: 2 nodes, 1 undirected link",
        "signal.csv: 2 nodes, 2 features: 'x', 'y'",
        "trace.txt: a trace of 2 directed links",
    ]


@pytest.mark.parametrize("marker", [-9999, -99, 999.9])
@pytest.mark.parametrize("key", ["signal", "target"])
def test_a_marker_of_a_gap_is_refused_unless_it_was_measured(key, marker, write):
    path = write(f"node,height,wind\na,-20000,4\nb,20000,{marker}\nc,10,2.5\n", "signal.csv")
    world = {"kind": "signal", "graph": write("a,b\nb,c\n"), key: path}
    controller = {"kind": "gnn", "layers": [{"taps": [np.eye(2)]}]}
    with pytest.raises(InputError, match=rf"line 3, column 'wind': {marker} seems to mark a gap.*no_data: \[\]"):
        sim.check({"world": world, "controller": controller})
    sim.check({"world": world | {"no_data": []}, "controller": controller})


def test_zeros_and_extremes_of_a_signal_are_values(read, write):
    expected = [0, -1, 4000, *range(280, 292)]
    content = "node,x\n" + "".join(f"{node},{value}\n" for node, value in enumerate(expected))
    path = write(content, "signal.csv")
    assert read_signal(path, read("from,to\n0,1\n"))[1].ravel().tolist() == expected
    with pytest.raises(InputError, match=r"line 3, .*-1 seems to mark a gap"):
        read_signal(path, read("from,to\n0,1\n"), no_data=-1)
