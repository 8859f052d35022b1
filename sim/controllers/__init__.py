"""The `controller` section. A world adds its own kinds to those that run anywhere."""

from sim.controllers.spec import ControllerSpec
from sim.registry import Registry

CONTROLLERS: Registry[ControllerSpec] = Registry(
    "controller", {"gnn": "sim.controllers.learned:GnnSpec"}, ControllerSpec
)
