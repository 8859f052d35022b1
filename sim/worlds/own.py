"""The section of a user's own `World` class."""

from typing import Any, ClassVar

from sim.errors import InputError
from sim.worlds.spec import WorldSpec
from sim.worlds.world import World


class OwnWorldSpec(WorldSpec):
    """Its keys are the `arguments` of the class that is `made`."""

    made: ClassVar[Any]
    arguments: ClassVar[tuple[str, ...]]
    wants_world: ClassVar[bool]

    def build(self, seed: int, episodes: int, inputs: int | None) -> World:
        world: World = self.made(**{name: getattr(self, name) for name in self.arguments})
        world.kind = getattr(world, "kind", self.name)
        for needed in ("nodes", "steps", "sensors"):
            if not hasattr(world, needed):
                raise InputError(f"{self.name} must set '{needed}'")
        if (world.graph is None) == (world.motion is None):
            raise InputError(f"{self.name} must set either 'graph' or 'motion'")
        return world
