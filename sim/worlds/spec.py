"""The `world` section."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from sim.scenario.section import Kinded

if TYPE_CHECKING:
    from sim.scenario.schema import Scenario
    from sim.worlds.world import World


class WorldSpec(Kinded):
    controllers: ClassVar[dict[str, str]] = {}  # this world's own, as `kind: module:Class`
    plots: ClassVar[str | None] = None  # `module:function`, which draws this world's figures from a run folder
    bundled_weights: ClassVar[str | None] = None  # what a `gnn` controller runs if it is given nothing

    def build(self, scenario: Scenario) -> World:
        """Read the world's files and check them. Raises InputError."""
        raise NotImplementedError
