"""What the layers have in common: a sequence of hops, and then a function of each row."""

from typing import Any, ClassVar, Self

from scipy import sparse
from torch import Tensor, nn

from gnn.dense import first_columns, side_by_side
from gnn.inbox import Fields, Inbox


class Layer(nn.Module):
    """Collects Z_0 = X and Z_k = spread(Z_{k−1}) for k = 1..hops, and gives combine([Z_0, ..., Z_hops]).

    X is [rows, inputs] and the result [rows, outputs]. `settings` holds the arguments that rebuild the layer.
    """

    kind: ClassVar[str]
    stateful: ClassVar[bool] = False
    edge_features = 0  # the width of the edge features that it takes, if any

    def __init__(self, inputs: int, outputs: int, hops: int, **settings: Any) -> None:
        super().__init__()
        self.inputs = inputs
        self.outputs = outputs
        self.hops = hops
        self.settings = {"kind": self.kind, "inputs": inputs, "outputs": outputs, **settings}
        self.memory_width = hops * inputs
        self.offer_width = inputs  # of the widest message under the `rounds` schedule

    @classmethod
    def fresh(cls, inputs: int, outputs: int, graph: sparse.csr_array | None, **options: Any) -> Self:
        """Makes an untrained layer for a fixed `graph`, which is None where the nodes move."""
        return cls(inputs, outputs, **options)

    def require(self, graph: sparse.csr_array | None) -> None:
        """Raises ValueError if the layer cannot run on this graph."""

    def spread(self, inbox: Inbox, field: str, own: Tensor, node: Tensor, first_hop: int) -> Tensor:
        """Turns the Z_k that the neighbours sent into this node's Z_{k+1}, for one or more k.

        own   [rows, width], what this node itself sent in `field`: Z_first_hop and any later ones, side by side
        node  [rows, 1], each row's node number
        """
        return inbox.shift(field)

    def combine(self, z: Tensor) -> Tensor:
        """Turns [Z_0, ..., Z_hops], which is [rows, (hops + 1) · inputs], into the output [rows, outputs]."""
        raise NotImplementedError

    def offer(self, work: Fields, hop: int) -> Tensor:
        """Gives the message of a hop under the `rounds` schedule. `work` has the `latest` Z_k, and all `collected`."""
        return work["latest"]

    def receive(self, work: Fields, inbox: Inbox, field: str, node: Tensor, hop: int) -> Tensor:
        """Gives the next Z_k from the messages of a hop under the `rounds` schedule."""
        return self.spread(inbox, field, work["latest"], node, hop)

    def send(self, memory: Tensor) -> Tensor:
        """Gives the part of the memory that goes into the message, under the `delayed` schedule."""
        return memory

    def step(self, x: Tensor, memory: Tensor, heard: Tensor) -> tuple[Tensor, Tensor]:
        """Gives the next memory and the output under the `delayed` schedule. `heard` is what `spread` gave."""
        z = side_by_side([x, heard])
        return first_columns(z, self.memory_width), self.combine(z)
