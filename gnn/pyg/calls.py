"""Calls a layer with the arguments that its `forward` asks for, which are told by their names."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.nn import MessagePassing, Sequential

from gnn.pyg.errors import PygError

FLOWS = ("source_to_target", "target_to_source")
NAMES = {
    "edge_index": ("edge_index", "edge_idx", "edges", "adj", "adj_t"),
    "edge_weight": ("edge_weight", "edge_weights"),
    "edge_attr": ("edge_attr", "edge_attrs", "edge_feat", "edge_features"),
    "pos": ("pos", "positions", "coord", "coords"),
    "batch": ("batch",),
}
ROLES = {name: role for role, names in NAMES.items() for name in names}
OF_THE_LINK = ("weight", "sensing")  # the kinds of edge_attr that need no positions
EDGE_ATTRS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "offset": lambda own, theirs: theirs - own,
    "distance": lambda own, theirs: (theirs - own).norm(dim=1, keepdim=True),
}
EDGE_ATTR_CHOICES = "'weight', 'offset', 'distance', 'sensing' or a function of (pos_i, pos_j)"


@dataclass(frozen=True)
class Options:
    """Holds the keyword arguments of `from_pyg`."""

    pos: bool | str
    edge_attr: str | Callable[..., Any] | None
    flow: str

    def __post_init__(self) -> None:
        if not isinstance(self.pos, bool | str):
            raise PygError(f"pos: must be true, false or the name of a reading, not {self.pos!r:.60}")
        is_named = isinstance(self.edge_attr, str) and self.edge_attr in (*OF_THE_LINK, *EDGE_ATTRS)
        if not (self.edge_attr is None or is_named or callable(self.edge_attr)):
            raise PygError(f"edge_attr: must be {EDGE_ATTR_CHOICES}, not {self.edge_attr!r:.60}")
        if self.flow not in FLOWS:
            raise PygError(f"flow: must be '{FLOWS[0]}' or '{FLOWS[1]}', not {self.flow!r:.60}")


@dataclass(frozen=True)
class Widths:
    """Gives the widths of a layer's `x`, `pos` and `edges`. The last two are 0 in a model that does not take them."""

    features: int
    positions: int = 0
    edges: int = 0


@dataclass(frozen=True)
class Inputs:
    """Holds what a layer is run on: `x` and `pos` [nodes, width], and the `sender`, `receiver` and `weight` [links].

    `edges` [links, width] are the edge features that the world's sensing makes.
    """

    x: Tensor
    pos: Tensor
    sender: Tensor
    receiver: Tensor
    weight: Tensor
    edges: Tensor


class Call(nn.Module):
    """Wraps one of the user's layers, so that it takes `Inputs`. `weighted` says whether the links have weights.

    `roles` says what each argument after the first is given. A layer that takes a `Data` finds the same in that.
    """

    def __init__(self, function: Callable[..., Any], label: str, options: Options, weighted: bool) -> None:
        super().__init__()
        self.function = function
        self.label = label
        self.options = options
        self.weighted = weighted
        others = _parameters(function)[1:]
        self.required = [other.name for other in others if other.default is other.empty]
        self.roles = {other.name: ROLES[other.name] for other in others if other.name in ROLES}
        self.takes_data = not self.roles and not self.required and bool(self.convolutions())
        if self.takes_data:
            self.roles = {role: role for role in NAMES}
        for name in self.required:
            if name not in self.roles:
                self.roles[name] = self._role_of_unknown(name)
        self.ignores_edge_attr = "edge_attr" in self.roles.values() and options.edge_attr is None
        self.roles = {name: role for name, role in self.roles.items() if name in self.required or self._offers(role)}
        self._require_edge_attr()

    @property
    def takes_links(self) -> bool:
        return "edge_index" in self.roles.values()

    @property
    def takes_positions(self) -> bool:
        roles = self.roles.values()
        return "pos" in roles or ("edge_attr" in roles and self.options.edge_attr not in OF_THE_LINK)

    @property
    def takes_edges(self) -> bool:
        return "edge_attr" in self.roles.values() and self.options.edge_attr == "sensing"

    def convolutions(self) -> list[MessagePassing]:
        return [module for module in self.modules() if isinstance(module, MessagePassing)]

    def forward(self, inputs: Inputs) -> Any:
        arguments = {name: self._argument(role, inputs) for name, role in self.roles.items()}
        if self.takes_data:
            return self.function(Data(x=inputs.x, **arguments))
        return self.function(inputs.x, **arguments)

    def _argument(self, role: str, inputs: Inputs) -> Tensor:
        match role:
            case "edge_index":
                ends = [inputs.sender, inputs.receiver]
                return torch.stack(ends if self.options.flow == FLOWS[0] else ends[::-1])
            case "edge_weight":
                return inputs.weight
            case "edge_attr":
                return self._edge_attr(inputs)
            case "pos":
                return inputs.pos
        return inputs.receiver.new_zeros(len(inputs.x))  # `batch`: all nodes are of one graph

    def _edge_attr(self, inputs: Inputs) -> Tensor:
        chosen = self.options.edge_attr
        assert chosen is not None
        if chosen == "weight":
            return inputs.weight[:, None]
        if chosen == "sensing":
            return inputs.edges
        function = EDGE_ATTRS[chosen] if isinstance(chosen, str) else chosen
        return function(inputs.pos[inputs.receiver], inputs.pos[inputs.sender])

    def _role_of_unknown(self, name: str) -> str:
        """Takes the argument after the features for the links, whatever its name, if no other is named as those."""
        if name == self.required[0] and not self.takes_links:
            return "edge_index"
        raise PygError(f"{self.label} needs an argument '{name}', and a node can give only {', '.join(NAMES)}")

    def _offers(self, role: str) -> bool:
        """Says whether an argument that has a default is given all the same."""
        if role == "edge_attr":
            widths = self._edge_dims()
            return self.options.edge_attr is not None and (any(widths) or not widths)
        return {"edge_index": True, "edge_weight": self.weighted, "pos": bool(self.options.pos)}.get(role, False)

    def _edge_dims(self) -> list[Any]:
        return [module.edge_dim for module in self.modules() if hasattr(module, "edge_dim")]

    def _require_edge_attr(self) -> None:
        if self.ignores_edge_attr and ("edge_attr" in self.roles.values() or any(self._edge_dims())):
            advice = f"say what that is, with from_pyg(layers, edge_attr=...): {EDGE_ATTR_CHOICES}"
            raise PygError(f"{self.label} takes edge_attr; {advice}")


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Lists the arguments that a function or a module takes by name. One of torch's built-in functions shows none."""
    if isinstance(function, Sequential):
        return [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in function.signature.param_dict]
    try:
        signature = inspect.signature(function.forward if isinstance(function, nn.Module) else function)
    except ValueError:
        return []
    return [one for one in signature.parameters.values() if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
