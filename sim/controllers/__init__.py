"""The `controller` section. A world adds its own kinds to those that run anywhere."""

from sim.registry import Registry
from sim.worlds.spec import ControllerSpec

CONTROLLERS: Registry[ControllerSpec] = Registry(
    "controller",
    {"gnn": "sim.controllers.learned:GnnSpec", "detector": "sim.studies.claims.spec:DetectorSpec"},
    ControllerSpec,
)
