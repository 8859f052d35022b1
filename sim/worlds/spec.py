"""The `world` section."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from sim.section import Kinded

if TYPE_CHECKING:
    from sim.scenario.schema import Scenario
    from sim.worlds.territory import Territory
    from sim.worlds.world import World


class WorldSpec(Kinded):
    controllers: ClassVar[dict[str, str]] = {}  # this world's own, as `kind: module:Class`
    bundled_weights: ClassVar[str | None] = None  # what a `gnn` controller runs if it is given nothing

    def at_hand(self) -> bool:
        """False while the world's data has yet to be downloaded. Until then `check` looks at the keys alone."""
        return True

    def survey(self, scenario: Scenario) -> Territory:
        """Read the world's files, for `check`. The bundled worlds do so without torch, which is slow to import."""
        return self.build(scenario)

    def build(self, scenario: Scenario) -> World:
        """Read the world's files and check them. Raises InputError."""
        raise NotImplementedError
