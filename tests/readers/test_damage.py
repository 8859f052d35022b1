"""However a file is damaged, it is read or refused: no other exception escapes."""

import random

import pytest

from sim.errors import InputError
from sim.readers.graph_spec import GraphSpec
from sim.readers.graphs import read_graph
from sim.readers.signals import read_signal

SAMPLES = {
    "edges.csv": "source,target,weight\na,b,0.5\nb,c,2\n",
    "edges.txt": "# links\n1 2\n2 3\n3 4\n",
    "matrix.csv": ";a;b\na;0;1,5\nb;2;0\n",
    "points.csv": "id,lat,lon\na,1,2\nb,1.1,2\n",
    "signal.csv": "node,x\n0,1\n1,2\n",
    "trace.k7": "{}\ntime,src,dst,channel,pdr\n2020-01-01,a,b,1,0.5\n2020-01-02,a,c,2,1\n",
    "m.mtx": "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 3\n2 1 4\n",
    "g.gml": "graph [ node [ id 1 x 1 y 2 ] edge [ source 1 target 1 weight 2 ] ]",
    "g.graphml": '<graphml><key id="weight"/><graph><node id="a"/><edge source="a" target="a"/></graph></graphml>',
}
PIECES = ["", *',;\t \n\r"#%[]{}-.0é\xa0\x0c', "nan", "1e999", "9" * 30, ",,", "\n\n", '""']


def damaged(text, dice):
    for _ in range(dice.randint(1, 3)):
        at = dice.randrange(len(text) + 1)
        text = text[:at] + dice.choice(PIECES) + text[at + dice.choice([0, 0, 1, 1, 4, 20]) :]
    return text


@pytest.mark.parametrize("name", SAMPLES)
def test_damage(name, write, links):
    dice, pair = random.Random(0), read_graph(GraphSpec(generator="path", args={"n": 2}))
    for _ in range(100):
        path = write(damaged(SAMPLES[name], dice), name)
        spec = GraphSpec(file=path, radius=50 if name == "points.csv" else None)
        try:
            graph = read_signal(path, pair)[0] if name == "signal.csv" else read_graph(spec)
        except InputError as refusal:
            assert name in str(refusal)
        else:
            assert len(set(graph.labels)) == graph.nodes == graph.matrix.shape[0]
            assert len(links(graph)) == graph.matrix.nnz
