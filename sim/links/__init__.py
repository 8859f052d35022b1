"""What happens to a message between its sender and its receiver."""

from sim.links.model import LinkModel
from sim.registry import Registry

KINDS = (
    *("loss", "burst", "delay", "cut", "partition", "jam", "trace"),
    *("crash", "wake"),
    *("add", "rewire", "swap"),
    *("noise", "quantize"),
    *("dilation", "relative", "absolute"),
)
LINK_MODELS: Registry[LinkModel] = Registry(
    "link model", {kind: f"sim.links.models.{kind}:{kind.capitalize()}" for kind in KINDS}
)
