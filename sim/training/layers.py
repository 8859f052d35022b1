"""The layers of a network that is yet to be trained."""

from typing import Annotated, Any, Literal

from pydantic import Field

from sim.controllers.learned import Activation
from sim.registry import Registry
from sim.section import Count, Kinded, Whole

Width = Annotated[Count, Field(le=4096)]
Taps = Annotated[Count, Field(le=64)]


class LayerSpec(Kinded):
    """`features` is the number of outputs; the last layer may leave it to the world."""

    features: Width | None = None

    def options(self) -> dict[str, Any]:
        return self.model_dump(exclude={"kind", "features"})


class FilterSpec(LayerSpec):
    """A graph convolution. With one tap, a dense layer on each node."""

    taps: Taps = 1
    activation: Activation = "none"
    bias: bool = True


class AggregationSpec(LayerSpec):
    """A convolution over each node's own sequence of shifted signals."""

    taps: Taps = 3
    window: Taps = 2
    channels: Width = 16
    activation: Activation = "relu"


class RecurrentSpec(LayerSpec):
    """A gated state on each node, of which `message` numbers are sent."""

    message: Width = 8
    context: Whole = 0
    bias: bool = True


class MessagesSpec(LayerSpec):
    """A learned function of each incoming message."""

    channels: Width = 16
    reduce: Literal["sum", "max"] = "sum"
    activation: Activation = "relu"


class EdgeVariantSpec(LayerSpec):
    """A weight for each link at each hop. For one fixed graph."""

    taps: Taps = 3
    activation: Activation = "none"


LAYER_KINDS: Registry[LayerSpec] = Registry(
    "layer",
    {
        "filter": f"{__name__}:FilterSpec",
        "aggregation": f"{__name__}:AggregationSpec",
        "recurrent": f"{__name__}:RecurrentSpec",
        "messages": f"{__name__}:MessagesSpec",
        "edge_variant": f"{__name__}:EdgeVariantSpec",
    },
)
