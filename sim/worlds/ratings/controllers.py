"""The scenario's section for the recommender."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sim.worlds.ratings.spec import Model, Recipe
from sim.worlds.spec import ControllerSpec

if TYPE_CHECKING:
    from agents.program import Program
    from sim.worlds.world import World


class RecommenderSpec(Recipe, ControllerSpec):
    """A linear filter, a GNN or a penalised GNN, fitted to the training users before the run."""

    model: Model = "penalised"

    def build(self, world: World) -> Program:
        from agents.learned import gnn_program
        from sim.worlds.ratings.fitting import fit
        from sim.worlds.ratings.world import Ratings

        assert isinstance(world, Ratings)
        return gnn_program(world.sensing(None), fit(self, [(self.model, world)])[0])
