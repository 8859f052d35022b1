"""Runs PyTorch Geometric layers on the nodes, a hop a round. Only this package imports PyG, and only when it is used.

In the order in which to read them:

    model         the user's layers, and how they become those of a `Network`
    calls         which arguments a layer's `forward` is given
    filters       the layers that are graph filters, and their taps
    layer         any other layer, which runs its own code
    interception  where that code reads a sender's row, and where it reduces over links
    indexing      the calls of torch that do so
    tracing       which of those places depend on which
    plan          the round that each of them belongs to
    rerun         running the code up to a round's message, or to its reductions
    probe         a small graph, and PyG's own answer on it
    checks        what is refused, and why
"""

from collections.abc import Callable, Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal

from gnn.pyg.errors import INSTALL

if TYPE_CHECKING:
    from gnn.pyg.model import PygModel


def from_pyg(
    layers: Iterable[Callable[..., Any]] | Callable[..., Any],
    *,
    pos: bool | str = False,
    edge_attr: str | Callable[..., Any] | None = None,
    flow: Literal["source_to_target", "target_to_source"] = "source_to_target",
) -> "PygModel":
    """Turns PyG layers and pointwise torch modules, applied one after another, into a scenario's `controller`.

    The layers are copied. Raises PygError, which names the layer and the cause, if one cannot run on the nodes.

    pos        whether layers are given each node's position even where they can do without, or the reading to give
    edge_attr  what a link carries: "weight", "offset" (pos_j − pos_i), "distance", `function(pos_i, pos_j)`, or
               "sensing" for the edge features that the world's sensing makes
    flow       whether the first row of `edge_index` holds the senders, as by default, or the receivers
    """
    if find_spec("torch_geometric") is None:
        raise ImportError(f"gnn.from_pyg needs PyTorch Geometric; {INSTALL}")
    from gnn.pyg.calls import Options
    from gnn.pyg.model import PygModel

    return PygModel.checked(layers, Options(pos, edge_attr, flow))
