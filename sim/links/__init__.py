"""Link models, which say what happens to a message between its sender and its receiver."""

from sim.links.model import LinkModel
from sim.registry import Registry

CLASSES = {
    "loss": "losses:Loss",
    "burst": "losses:Burst",
    "delay": "losses:Delay",
    "cut": "losses:Cut",
    "partition": "losses:NetworkSplit",
    "jam": "losses:Jam",
    "trace": "losses:Trace",
    "radio": "radio:Radio",
    "contention": "radio:Contention",
    "crash": "outages:Crash",
    "wake": "outages:Wake",
    "clock": "outages:Clock",
    "add": "rewiring:Add",
    "rewire": "rewiring:Rewire",
    "swap": "rewiring:Swap",
    "noise": "distortions:Noise",
    "quantize": "distortions:Quantize",
    "dilation": "perturbations:Dilation",
    "relative": "perturbations:Relative",
    "absolute": "perturbations:Absolute",
}
LINK_MODELS: Registry[LinkModel] = Registry(
    "link model", {kind: f"{__name__}.{name}" for kind, name in CLASSES.items()}
)
