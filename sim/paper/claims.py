"""The sections of the paper's claims."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from sim.scenario.studies import ClaimSpec
from sim.section import Count, NonNegative, Positive, Whole
from sim.worlds.ratings.spec import RatingsSpec
from sim.worlds.spec import ControllerSpec, WorldSpec

DetectorDesign = Literal["sharp", "smooth", "gnn"]
Findings = dict[str, dict[str, Any]]


class Equivariance(ClaimSpec):
    """Relabelling the nodes, in the graph and the signal alike, relabels the output and changes nothing else."""

    permutations: Annotated[Count, Field(le=1000)] = 10

    needs: ClassVar = ("signal", "gnn")
    examine: ClassVar = "sim.paper.equivariance:examine"
    tables: ClassVar = ("equivariance.csv",)


class Tradeoff(ClaimSpec):
    """A linear filter is either selective at high frequencies or stable under dilation, and not both.

    A trial's signal is an eigenvector of either sign, at 1 ± `spread` of its length, plus noise of length `noise`.
    """

    trials: Annotated[Count, Field(le=100_000)] = 200
    spread: Annotated[NonNegative, Field(lt=1)] = 0.2
    noise: NonNegative = 0.05

    designs: ClassVar[tuple[DetectorDesign, ...]] = ("sharp", "smooth")
    needs: ClassVar = ("signal", "detector")
    examine: ClassVar = "sim.paper.selectivity:examine"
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
    examine: ClassVar = "sim.paper.movies:examine"
    tables: ClassVar = ("movies.csv",)

    def prepare(self, world: WorldSpec, controller: ControllerSpec) -> None:
        from sim.worlds.ratings.data import fetch

        super().prepare(world, controller)
        assert isinstance(world, RatingsSpec)
        fetch(world)
