"""The sections of the paper's claims, and of the controller that two of them examine."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field

from sim.controllers.spec import ControllerSpec
from sim.errors import InputError
from sim.scenario.section import Count, NonNegative, Positive, Whole
from sim.stability.spec import ClaimSpec
from sim.worlds.ratings.spec import RatingsSpec

if TYPE_CHECKING:
    from agents.program import Program
    from sim.engines.job import Job
    from sim.runs.execute import Progress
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
        from sim.stability.claims.detectors import Detectors

        return gnn_program(world.sensing(None), Detectors(self, world).network(self.design))


class Equivariance(ClaimSpec):
    """Relabelling the nodes, in the graph and the signal alike, relabels the output and changes nothing else."""

    permutations: Annotated[Count, Field(le=1000)] = 10

    plots: ClassVar = "sim.stability.claims.plots:equivariance"

    def prepare(self, scenario: Scenario) -> None:
        _require(scenario, "signal", "gnn")

    def examine(self, scenario: Scenario, job: Job, folder: Path, progress: Progress) -> Findings:
        from sim.stability.claims.equivariance import examine

        return examine(self, scenario, job, folder, progress)


class Tradeoff(ClaimSpec):
    """A linear filter is either selective at high frequencies or stable under dilation, and not both.

    A trial's signal is an eigenvector of either sign, at 1 ± `spread` of its length, plus noise of length `noise`.
    """

    trials: Annotated[Count, Field(le=100_000)] = 200
    spread: Annotated[NonNegative, Field(lt=1)] = 0.2
    noise: NonNegative = 0.05

    designs: ClassVar[tuple[Design, ...]] = ("sharp", "smooth")
    plots: ClassVar = "sim.stability.claims.plots:tradeoff"

    def prepare(self, scenario: Scenario) -> None:
        _require(scenario, "signal", "detector")

    def examine(self, scenario: Scenario, job: Job, folder: Path, progress: Progress) -> Findings:
        from sim.stability.claims.selectivity import examine

        return examine(self, scenario, job, folder, progress)


class Mixing(Tradeoff):
    """A nonlinearity moves energy to low frequencies, where a stable filter can be selective."""

    designs: ClassVar = ("sharp", "smooth", "gnn")
    plots: ClassVar = "sim.stability.claims.plots:mixing"


class Movies(ClaimSpec):
    """A penalty on C steadies a recommender whose graph is estimated from fewer and fewer ratings.

    Split k has the seed `seed` + k. The first `distributed` splits also run in full on the engine.
    """

    splits: Annotated[Count, Field(le=100)] = 10
    shares: Annotated[list[Annotated[Positive, Field(lt=1)]], Field(min_length=1, max_length=100)] = [
        tenths / 10 for tenths in range(9, 0, -1)
    ]
    distributed: Whole = 1

    plots: ClassVar = "sim.stability.claims.plots:movies"

    def prepare(self, scenario: Scenario) -> None:
        from sim.worlds.ratings.data import fetch

        _require(scenario, "ratings", "recommender")
        assert isinstance(scenario.world, RatingsSpec)
        fetch(scenario.world)

    def examine(self, scenario: Scenario, job: Job, folder: Path, progress: Progress) -> Findings:
        from sim.stability.claims.movies import examine

        return examine(self, scenario, job, folder, progress)


def _require(scenario: Scenario, world: str, controller: str) -> None:
    if (scenario.world.kind, scenario.controller.kind) != (world, controller):
        raise InputError(f"this claim needs the world '{world}' and the controller '{controller}'")
