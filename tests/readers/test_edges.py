"""Edge lists: headers, weights, direction and repeats."""

import networkx as nx
import numpy as np
import pytest

from sim.errors import InputError
from sim.readers.graph_spec import GraphSpec
from sim.readers.graphs import read_described


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_random_lists_with_repeats_loops_and_zeros(directed, weighted, read, links):
    random = np.random.default_rng(0)
    weights = random.normal(size=(20, 20)) * (random.random((20, 20)) < 0.8) if weighted else np.ones((20, 20))
    weights = (weights if directed else np.triu(weights) + np.triu(weights, 1).T).tolist()
    pairs = random.integers(20, size=(300, 2)).tolist()
    text = "".join(f"{a} {b} {weights[a][b]!r}\n" if weighted else f"{a} {b}\n" for a, b in pairs)
    pairs += [] if directed else [[b, a] for a, b in pairs]
    assert links(read(text, directed=directed)) == {(str(a), str(b)): weights[a][b] for a, b in pairs if weights[a][b]}


def test_the_receiver_is_the_row(read):
    assert read("a,b,2\n", directed=True).matrix.toarray().tolist() == [[0, 0], [2, 0]]


def test_a_zero_weight_keeps_its_nodes(read):
    graph = read("a,b,1\nb,c,0\n")
    assert (graph.labels, graph.links) == (["a", "b", "c"], 1)


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("von,nach\n1,2\n2,3\n3,4\n", "1 2 3 4"),
        ("von,nach,km\na,b,2\n", "a b"),
        ("FromNodeId\tToNodeId\na\tb\n", "a b"),
        ("node1,node2\nParis,Lyon\n", "Paris Lyon"),
        ("node1,node2\nnode2,node3\n", "node1 node2 node3"),
        ("source,target\nsource,a\na,target\n", "source a target"),
        ("s,a,1\nsource,target,5\nb,c,2\n", "s a source target b c"),
        ("u,v\nv,w\n", "u v w"),
        ("a,b\nc,d\n", "a b c d"),
        ("hub,1\n1,2\n", "hub 1 2"),
        ("NA,007\n007,7\n", "NA 007 7"),
        ("NA,007,1\n007,7,2\n7,NA,3\n", "NA 007 7"),
        ("1, 2, 0.5\n2, 3, 1.5\n", "1 2 3"),
        ("1.1,1.2\n1.2,1.3\n1.3,1.10\n1.10,1.1\n", "1.1 1.2 1.3 1.10"),
        ("New York,C#\nC#,no\n", "New York C# no"),
    ],
)
def test_a_header_is_told_from_a_link(content, labels, read):
    assert " ".join(read(content).labels) == labels


def test_a_doubtful_header_is_asked_about(read):
    content = "city_a,city_b\nParis,Lyon\nLyon,Nice\n"
    with pytest.raises(InputError, match=r"line 1: .*header: true or header: false"):
        read(content)
    assert (read(content, header=True).nodes, read(content, header=False).nodes) == (3, 5)


@pytest.mark.parametrize(
    ("content", "keys", "weight"),
    [
        ("from,to,km\na,b,4\n", {}, 1),
        ("from,to,km\na,b,4\n", {"weight": "KM"}, 4),
        ("from,to,km,weight\na,b,4,5\n", {}, 5),
        ("from,to,weight\na,b,5\n", {"weight": "none"}, 1),
        ("a,b,4,5\n", {}, 4),
        ("a,b,4,5\n", {"weight": "4"}, 5),
    ],
)
def test_which_column_is_the_weight(content, keys, weight, read, links):
    assert links(read(content, **keys)) == {("a", "b"): weight, ("b", "a"): weight}


def test_the_default_output_of_networkx(tmp_path, read, links):
    nx.write_edgelist(nx.DiGraph([(1, 2, {"weight": 0.5, "km": 3}), (2, 3, {"km": np.float64(4)})]), tmp_path / "nx")
    content = (tmp_path / "nx").read_text()
    assert links(read(content, directed=True)) == {("1", "2"): 0.5, ("2", "3"): 1}
    assert links(read(content, directed=True, weight="km")) == {("1", "2"): 3, ("2", "3"): 4}
    assert links(read("1 2 {}\n2 3 {}\n", directed=True)) == {("1", "2"): 1, ("2", "3"): 1}


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        ("a,b,1\nb,c,1\n\nb,a,2\n", {}, r"line 4: .*conflicting weights: 2.0 here and 1.0 on line 1; .*directed: true"),
        ("a,b,1\na,b,0\n", {"directed": True}, "line 2: .*conflicting weights.*keep one"),
        ("from,to,count\na,b,1\n", {"weight": "cuont"}, "line 1: no column 'cuont'.*did you mean 'count'"),
        ("a,b,1\n", {"weight": "km"}, "no header"),
        ("from,to,weight,Weight\na,b,1,2\n", {}, "2 columns"),
        ("from,to\na,b\nfrom,to\nb,c\n", {}, "line 3: the header is repeated"),
        ("a\nb\n", {}, "two columns"),
        ("id,from,to\n-,-,-\nL1,1,2\nL2,2,3\n", {}, "line 2, .*seems to give units"),
        ("id,from,to\nL1,1,2\nL2,2,3\nTotal,3,5\n", {}, "line 4, .*seems to give totals"),
    ],
)
def test_refusals(content, keys, message, read):
    with pytest.raises(InputError, match=message):
        read(content, **keys)


def test_the_facts_say_how_it_was_read(write):
    _, facts = read_described(GraphSpec(file=write("Flights\nfrom;to;count\na;b;3\nb;a;4\n")))
    assert facts == [
        "format: edges",
        "separator: semicolons",
        "title skipped: the table starts on line 2",
        "header: line 2",
        "sender: 'from'",
        "receiver: 'to'",
        "weight: 1 for every link",
        "numeric columns ignored: 'count' (choose one with weight:)",
        "repeated links merged: 1",
    ]


RING = {("1", "2"), ("2", "3"), ("3", "4"), ("4", "1"), ("1", "3")}
NUMBERED = "1,1,2,0.5\n2,2,3,0.5\n3,3,4,0.5\n4,4,1,0.5\n5,1,3,0.5\n"


@pytest.mark.parametrize(
    "header",
    [
        "UID,From Bus,To Bus,X",
        "name,bus0,bus1,length",
        "link_id,init_node,term_node,capacity",
        "n,fbus,tbus,x",
        "n,F_BUS,T_BUS,x",
        "id,node1,node2,km",
        "osmid,u,v,length",
        "trip,start_station_id,end_station_id,hours",
        "n,FromNodeId,ToNodeId,km",
    ],
)
def test_named_ends_are_found_beside_an_id(header, read, links):
    assert set(links(read(f"{header}\n{NUMBERED}", directed=True))) == RING


@pytest.mark.parametrize("header", ["id,von,nach,km\n", "nr,von,nach,km\n", ""])
def test_ends_that_cannot_be_told_from_an_id_are_asked_for(header, read, links):
    content = header + NUMBERED.replace("5,1,3", "15,1,3")
    with pytest.raises(InputError, match=r"line 1: .*sender: and receiver:"):
        read(content, format="edges")
    assert set(links(read(content, sender=2, receiver=3, directed=True))) == RING


@pytest.mark.parametrize(
    ("content", "keys", "expected"),
    [
        ("Source,Target,Type\na,b,Directed\nb,c,Directed\n", {}, "ab bc"),
        ("Source,Target,Type\na,b,Directed\nb,c,Undirected\n", {}, "ab bc cb"),
        ("Source,Target,Type\na,b,Directed\n", {"directed": False}, "ab ba"),
        ("Source,Target,Type\na,b,cable\n", {}, "ab ba"),
        ("from,to,directed\na,b,TRUE\nb,c,FALSE\n", {}, "ab bc cb"),
        ("% asym unweighted\n1 2\n2 3\n", {}, "12 23"),
        ("% sym positive\n1 2 1 1300000000\n", {}, "12 21"),
        ("# Directed graph: votes\n1\t2\n2\t3\n3\t4\n", {}, "12 23 34"),
        ("% bip unweighted\n% 3 2 2\n1 1\n1 2\n2 2\n", {}, "L1R1 L1R2 L2R2 R1L1 R2L1 R2L2"),
    ],
)
def test_a_stated_direction_counts(content, keys, expected, read, links):
    assert sorted(map("".join, links(read(content, **keys)))) == expected.split()


@pytest.mark.parametrize(
    "content",
    [
        "# A path\n4 3\n0\t1\n1\t2\n2\t3\n",
        "4\t3\n0 1\n1 2\n2 3\n",
        "4 3\n0,1\n1,2\n2,3\n",
        "4 3\n0 1 0.5\n1 2 0.5\n2 3 0.5\n",
        "4 4 3\n0 1\n1 2\n2 3\n",
    ],
)
def test_a_line_of_counts_that_is_set_apart_is_skipped(content, read):
    graph = read(content)
    assert (graph.labels, graph.links) == (["0", "1", "2", "3"], 3)


@pytest.mark.parametrize("content", ["4 3\n0 1\n1 2\n2 3\n", "9 7\n0\t1\n1\t2\n2\t3\n"])
def test_a_line_that_may_be_counts_is_asked_about(content, read):
    with pytest.raises(InputError, match=r"line 1: .*may count the nodes.*header: true"):
        read(content)
    assert (read(content, header=True).links, read(content, header=False).links) == (3, 4)


@pytest.mark.parametrize(("parallel", "weight"), [("sum", 8), ("mean", 4), ("min", 2), ("max", 6)])
def test_parallel_links_merge_as_the_key_says(parallel, weight, read, links):
    assert links(read("a,b,2\nb,a,6\na,b,0\n", parallel=parallel)) == {("a", "b"): weight, ("b", "a"): weight}


def test_a_line_of_counts_is_no_header_that_hides_the_weights(read, links):
    assert links(read("3 3 2\n1 2 0.5\n2 3 4\n", header=True, directed=True)) == {("1", "2"): 0.5, ("2", "3"): 4}
