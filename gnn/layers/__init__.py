"""The layers that a network is stacked from."""

from gnn.layers.aggregation import Aggregation
from gnn.layers.attention import Attention
from gnn.layers.edge_variant import EdgeVariant
from gnn.layers.filter import Filter
from gnn.layers.layer import Layer
from gnn.layers.messages import Messages
from gnn.layers.recurrent import Recurrent

LAYERS: dict[str, type[Layer]] = {
    layer.kind: layer for layer in (Filter, Aggregation, Recurrent, Messages, Attention, EdgeVariant)
}

__all__ = ["LAYERS", "Aggregation", "Attention", "EdgeVariant", "Filter", "Layer", "Messages", "Recurrent"]
