"""GML and GraphML."""

import networkx as nx
import pytest

from sim.errors import InputError

TWO_NODES = 'graph [\nnode [ id 0 label 007 ]\nnode [ id 1 label "A &amp; B" ]\n'
GRAPHML = """<graphml>
<key id="w" for="edge" attr.name="weight"><default>2</default></key>
<graph edgedefault="undirected">
{}</graph></graphml>"""
NODES = '<node id="a"/><node id="b"/><node id="c"/>\n'
LINK = '<edge id="e" source="a" target="b"><data key="w">{}</data></edge>'


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize(("name", "save"), [("g.gml", nx.write_gml), ("g.graphml", nx.write_graphml)])
def test_a_file_written_by_networkx(kind, name, save, tmp_path, read):
    original = kind()
    original.add_nodes_from((label, {"x": k, "y": -k}) for k, label in enumerate(["é<", "007", "7", "alone"]))
    original.add_edges_from([("é<", "007", {"weight": 1e-7, "km": 2}), ("7", "007", {"km": 3}), ("7", "7", {"km": 4})])
    save(original, tmp_path / "saved")
    for weight in ("weight", "km"):
        graph = read((tmp_path / "saved").read_bytes(), name, weight=weight)
        assert graph.labels == list(original)
        assert (graph.matrix.toarray() == nx.to_numpy_array(original, weight=weight).T).all()
        assert graph.positions.tolist() == [[0, 0], [1, -1], [2, -2], [3, -3]]


def test_gml_keeps_labels_and_numbers_as_written(read, links):
    edge = "edge [ source 0 target 1 weight 1e-3 ] # twice\n"
    assert links(read(TWO_NODES + 2 * edge + "directed 1 ]", "g.gml")) == {("007", "A & B"): 0.001}


def test_gml_as_other_programs_write_it(read, links):
    content = """Creator "igraph" # a 5" disk
graph
[
  Node [ id a label "two\n\nlines" score NaN graphics [ x 1 y 2 ] ]
  node [ id b label "#2 [old]" _id 1 built-in 0 graphics [ x 3 y 4 ] ]
  edge [ source b target a ]
]"""
    graph = read(content, "g.gml", directed=True)
    assert links(graph) == {("#2 [old]", "two\n\nlines"): 1}
    assert graph.positions.tolist() == [[1, 2], [3, 4]]
    assert not read(content.replace("edge [", "directed 0 edge ["), "g.gml", directed=True).directed


def test_gml_keeps_the_positions_that_networkx_writes(read):
    original = nx.random_geometric_graph(5, 0.5, seed=0)
    graph = read("\n".join(nx.generate_gml(original)), "g.gml")
    assert graph.positions.tolist() == [original.nodes[node]["pos"] for node in original]


def test_graphml_with_a_nested_graph_a_port_and_an_undeclared_key(read, links):
    content = """<graphml><graph>
<node id="a"><port name="north"/><graph><node id="b"/><edge source="b" target="c"/></graph></node><node id="c"/>
<edge source="a" target="b"><data key="weight"> 4 </data></edge>
</graph></graphml>"""
    graph = read(content, "g.graphml", directed=True)
    assert graph.labels == ["a", "b", "c"]
    assert links(graph) == {("a", "b"): 4, ("b", "c"): 1}


def test_gml_falls_back_on_ids(read):
    assert read(TWO_NODES + "node [ id 5 label 007 ] ]", "g.gml").labels == ["0", "1", "5"]


def test_graphml_with_default_weights_and_mixed_directions(read, links):
    edges = '<edge source="a" target="b"/><edge source="b" target="c" directed="true"><data key="w">5</data></edge>'
    assert links(read(GRAPHML.format(NODES + edges), "g.graphml")) == {("a", "b"): 2, ("b", "a"): 2, ("b", "c"): 5}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.gml", TWO_NODES, "line 4: expected '.', found EOF"),
        ("g.gml", TWO_NODES + "edge [ source 0 target 9 ] ]", "undefined target '9'"),
        ("g.gml", TWO_NODES + "edge [ source 0 ] ]", "edge #0 has no 'target'"),
        ("g.gml", TWO_NODES + "node [ id 1 ] ]", "node id '1' is duplicated"),
        (
            "g.gml",
            TWO_NODES + "edge [ source 0 target 1 weight NAN ] ]",
            "from '007' to 'A & B' .* not a finite number",
        ),
        ("g.gml", TWO_NODES + 'edge [ source 0 target 1 weight "heavy" ] ]', "from '0' to '1' .* not a number"),
        ("g.gml", "a [ " * 5000, "nested too deeply"),
        ("g.gml", "graph [ ]", "no nodes"),
        ("g.graphml", GRAPHML.format(NODES + "<edge/>"), "<edge> number 1 has no 'source'"),
        ("g.graphml", GRAPHML.format(NODES + '<edge source="a" target="z"/>'), "a link ends at 'z'"),
        ("g.graphml", GRAPHML.format(NODES + NODES), "node 'a' is declared twice"),
        ("g.graphml", GRAPHML.format(NODES + "</graph><graph>"), "one graph"),
        ("g.graphml", GRAPHML.format(NODES + "<hyperedge/>"), "without hyperedges"),
        ("g.graphml", GRAPHML.format(NODES + LINK.format(1) + LINK.format(3)), "conflicting weights"),
        ("g.graphml", GRAPHML.format(NODES + "<a>" * 5000 + "</a>" * 5000), "nested too deeply"),
        ("g.graphml", '<!DOCTYPE g [<!ATTLIST node id CDATA "a">]><graphml/>', "line 1: .*attribute lists"),
        ("g.graphml", GRAPHML.format(NODES)[:-5], "line 5: malformed XML"),
        ("g.graphml", '<!DOCTYPE g [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><graphml>&b;</graphml>', "entities"),
        ("g.graphml", "<html/>", "expected <graphml>"),
    ],
    ids=lambda value: value[-30:],
)
def test_refusals(name, content, message, read):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(content, name)


def test_an_unknown_attribute_gets_the_nearest(read):
    with pytest.raises(InputError, match="did you mean 'speed'"):
        read(TWO_NODES + "edge [ source 0 target 1 speed 3 ] ]", "g.gml", weight="sped")


STREETS = """<graphml>
<key id="c" for="graph" attr.name="crs"/><key id="k" for="node" attr.name="name"/>
<graph edgedefault="directed"><data key="c">epsg:4326</data>
<node id="n0"><data key="k">mill</data><data key="x">9.5</data><data key="y">0</data></node>
<node id="n1"><data key="k">quay</data><data key="x">10.5</data><data key="y">0</data></node>
<edge source="n0" target="n1"><data key="length">70</data></edge>
<edge source="n0" target="n1"><data key="length">20</data></edge>
</graph></graphml>"""


def test_names_label_the_nodes_where_ids_are_made_up_or_the_key_says_so(read):
    assert read(STREETS, "g.graphml").labels == ["mill", "quay"]
    assert read(STREETS, "g.graphml", label="id").labels == ["n0", "n1"]
    own_ids = STREETS.replace('"n0"', '"A"')
    assert read(own_ids, "g.graphml").labels == ["A", "n1"]
    assert read(own_ids, "g.graphml", label="name").labels == ["mill", "quay"]
    with pytest.raises(InputError, match="node 'n1' has no 'y' of its own"):
        read(STREETS, "g.graphml", label="y")
    with pytest.raises(InputError, match="did you mean 'name'"):
        read(STREETS, "g.graphml", label="nme")


def test_parallel_streets_merge_as_the_key_says(read, links):
    with pytest.raises(InputError, match="parallel: sum, mean, min or max"):
        read(STREETS, "g.graphml", weight="length")
    assert links(read(STREETS, "g.graphml", weight="length", parallel="min")) == {("mill", "quay"): 20}


def test_a_map_states_the_unit_of_its_positions(read):
    assert read(STREETS, "g.graphml").positions_km()[1, 0] == pytest.approx(55.5975)
    assert read(STREETS, "g.graphml", unit="m").positions_km()[1, 0] == pytest.approx(0.0105)
