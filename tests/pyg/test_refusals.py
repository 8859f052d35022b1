"""What cannot run on the nodes is refused, with the layer's name and the cause."""

import sys

import pytest
import torch
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.utils import softmax, to_dense_adj, to_torch_csr_tensor

import gnn
import sim
from tests.pyg import home_made as own
from tests.pyg.graphs import TANGLED, scenario
from tests.support import flock_scenario


class Normalized(own.WholeModel):
    def __init__(self):
        super().__init__()
        self.norm = pyg.LayerNorm(4)

    def forward(self, x, edge_index):
        return self.third(self.norm(x), edge_index)


class Remembers(nn.Module):
    total = 0

    def forward(self, x):
        self.total = self.total + x
        return self.total


class SharesOut(pyg.MessagePassing):
    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x)

    def message(self, x_i, x_j, edge_index_j):
        return softmax(x_i, edge_index_j) * x_j


def dense(x, edge_index):
    return to_dense_adj(edge_index, max_num_nodes=len(x))[0].to(x.dtype).T @ x


def compressed(x, edge_index):
    return to_torch_csr_tensor(edge_index.flip(0), size=len(x)).to(x.dtype) @ x


MIXES = "makes a node's output depend on nodes that no link joins it to"
REFUSED = {
    "GraphNorm": (lambda: pyg.GraphNorm(4), MIXES),
    "PairNorm": (pyg.PairNorm, MIXES),
    "GraphSizeNorm": (pyg.GraphSizeNorm, MIXES),
    "BatchNorm1d": (lambda: nn.BatchNorm1d(4, track_running_stats=False), MIXES),
    "ChebConv": (lambda: pyg.ChebConv(4, 4, 2, normalization=None), MIXES),
    "Normalized": (Normalized, r"its part 'norm' \(LayerNorm\).*" + MIXES),
    "global_mean_pool": (lambda: pyg.global_mean_pool, r"gives \[1, 4\] for 13 nodes, as if it pooled them"),
    "TopKPooling": (lambda: pyg.TopKPooling(4), "gives a tuple"),
    "SAGEConv": (lambda: pyg.SAGEConv(4, 4, "lstm"), "depends on the order of a node's neighbours"),
    "Remembers": (Remembers, "keeps a state"),
    "SharesOut": (SharesOut, "the links that leave a node"),
    "dense": (lambda: dense, "may read the senders' rows, and reduce at the receivers"),
    "compressed": (lambda: compressed, "use `propagate`"),
    "HEATConv": (lambda: pyg.HEATConv(4, 4, 2, 2, 2, 2, 2), "needs an argument 'node_type'"),
    "GATv2Conv": (lambda: pyg.GATv2Conv(4, 4, edge_dim=2), r"takes edge_attr; say what that is"),
    "Linear": (lambda: nn.Linear(5, 2), "fails on a test graph of 13 nodes with 4 features: RuntimeError"),
}


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("name", REFUSED)
def test_a_layer_that_cannot_run_on_the_nodes(name):
    make, cause = REFUSED[name]
    with pytest.raises(gnn.PygError, match=rf"^layer 1 \({name}\) .*{cause}"):
        gnn.from_pyg([nn.Linear(3, 4), make()])


@pytest.mark.parametrize(
    ("layers", "options", "complaint"),
    [
        ([], {}, "at least one layer"),
        ([pyg.GCNConv], {}, "layer 0 is the class GCNConv; give an instance"),
        ([nn.ReLU(), "relu"], {}, "layer 1 must be a torch module or a function, not 'relu'"),
        ([nn.ReLU()], {"edge_attr": "ofset"}, "edge_attr: must be 'weight', 'offset'"),
        ([nn.ReLU()], {"flow": "up"}, "flow: must be 'source_to_target'"),
    ],
)
def test_wrong_arguments(layers, options, complaint):
    with pytest.raises(gnn.PygError, match=complaint):
        gnn.from_pyg(layers, **options)


def test_what_shows_only_in_a_world(tmp_path):
    by_senders = gnn.from_pyg([own.DegreeNormalized(end=0)])
    for refused, complaint in [
        (scenario(tmp_path, by_senders, TANGLED), r"controller: layer 0 \(DegreeNormalized\).* graph is directed"),
        (scenario(tmp_path, gnn.from_pyg([pyg.PairNorm()])), rf"controller: layer 0 \(PairNorm\).*{MIXES}"),
        (scenario(tmp_path, gnn.from_pyg([own.Relative()])), "the nodes of this world know none"),
        (scenario(tmp_path, gnn.from_pyg([own.Relative()], pos="signl")), "did you mean 'signal'"),
        (flock_scenario(by_senders), "takes 4 features, and of the world's sensings 'paper' gives 6"),
        (flock_scenario(gnn.from_pyg([nn.Linear(6, 3)])), "gives 3 features, and an action has 2"),
        (flock_scenario([pyg.GCNConv(6, 2)]), r"give gnn.from_pyg\(layers\)"),
    ]:
        with pytest.raises(sim.InputError, match=complaint):
            sim.check(refused)


def test_code_that_takes_another_path_than_it_did_on_the_test_graph(tmp_path):
    class Moody(own.Gated):
        def forward(self, x, edge_index):
            return super().forward(x, edge_index) if len(x) < 40 else x

    with pytest.raises(sim.RunError, match=r"layer 0 \(Moody\) gathers and scatters otherwise than on the test graph"):
        sim.run(scenario(tmp_path, gnn.from_pyg([Moody()]), episodes=5))


def test_without_pyg_one_is_told_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch_geometric", None)
    with pytest.raises(ImportError, match=r"pip install .*gnn-sim\[pyg\]"):
        gnn.from_pyg([torch.relu])
    (tmp_path / "model.py").write_text("import torch_geometric")
    with pytest.raises(sim.InputError, match=r"model.py, line 1: .*gnn-sim\[pyg\]"):
        sim.load(flock_scenario(f"{tmp_path}/model.py:model"))
