"""The sections of the paper's claims, and of the controller that two of them examine."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field

from sim.section import Count, NonNegative, Positive, Whole
from sim.studies.spec import ClaimSpec
from sim.worlds.ratings.spec import RatingsSpec
from sim.worlds.spec import ControllerSpec

if TYPE_CHECKING:
    from agents.program import Program
    from sim.scenario.schema import Scenario
    from sim.worlds.world import World

Design = Literal["sharp", "smooth", "gnn"]
Findings = dict[str, dict[str, Any]]


class DetectorSpec(ControllerSpec):
    """Designed filters that answer to one eigenvector of the Laplacian, and not to another.

    `wanted` and `unwanted` count from the highest frequency, which is 1. `sharp` is one filter with no limit on C,
    `smooth` one with C ≤ `limit`, and `gnn` two such filters with |·| between them. Each allows a dilation of `reach`.
    """

    design: Design = "gnn"
    wanted: Count = 1
    unwanted: Count = 2
    taps: Annotated[Count, Field(ge=2, le=32)] = 13
    limit: Positive = 1.0
    reach: Annotated[Positive, Field(le=1)] = 0.1

    def inputs(self) -> int:
        return 1

    def build(self, world: World) -> Program:
        from agents.learned import gnn_program
        from sim.studies.claims.detectors import Detectors

        return gnn_program(world.sensing(None), Detectors(self, world).network(self.design))


class Equivariance(ClaimSpec):
    """Relabelling the nodes, in the graph and the signal alike, relabels the output and changes nothing else."""

    permutations: Annotated[Count, Field(le=1000)] = 10

    needs: ClassVar = ("signal", "gnn")
    examine: ClassVar = "sim.studies.claims.equivariance:examine"
    tables: ClassVar = ("equivariance.csv",)


class Tradeoff(ClaimSpec):
    """A linear filter is either selective at high frequencies or stable under dilation, and not both.

    A trial's signal is an eigenvector of either sign, at 1 ± `spread` of its length, plus noise of length `noise`.
    """

    trials: Annotated[Count, Field(le=100_000)] = 200
    spread: Annotated[NonNegative, Field(lt=1)] = 0.2
    noise: NonNegative = 0.05

    designs: ClassVar[tuple[Design, ...]] = ("sharp", "smooth")
    needs: ClassVar = ("signal", "detector")
    examine: ClassVar = "sim.studies.claims.selectivity:examine"
    tables: ClassVar = ("detectors.csv", "designs.csv", "energies.csv")


class Mixing(Tradeoff):
    """A nonlinearity moves energy to low frequencies, where a stable filter can be selective."""

    designs: ClassVar = ("sharp", "smooth", "gnn")


class Movies(ClaimSpec):
    """A penalty on C steadies a recommender whose graph is estimated from fewer and fewer ratings.

    Split k has the seed `seed` + k. The first `distributed` splits also run in full on the engine.
    """

    splits: Annotated[Count, Field(le=100)] = 10
    shares: Annotated[list[Annotated[Positive, Field(lt=1)]], Field(min_length=1, max_length=100)] = [
        tenths / 10 for tenths in range(9, 0, -1)
    ]
    distributed: Whole = 1

    needs: ClassVar = ("ratings", "recommender")
    examine: ClassVar = "sim.studies.claims.movies:examine"
    tables: ClassVar = ("movies.csv",)

    def prepare(self, scenario: Scenario) -> None:
        from sim.worlds.ratings.data import fetch

        super().prepare(scenario)
        assert isinstance(scenario.world, RatingsSpec)
        fetch(scenario.world)
