"""The worlds, a package each: `spec` (its section of the scenario), `world` (its physics) and `controllers`."""

import pkgutil

from sim.registry import Registry
from sim.worlds.spec import WorldSpec

KINDS = [module.name for module in pkgutil.iter_modules(__path__) if module.ispkg]
WORLDS: Registry[WorldSpec] = Registry("world", {k: f"{__name__}.{k}.spec:{k.capitalize()}Spec" for k in KINDS})
