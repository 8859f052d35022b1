"""The `stability` section."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import BeforeValidator, Field, SerializeAsAny

from sim.errors import InputError
from sim.registry import Registry
from sim.section import Positive, Section, Whole

if TYPE_CHECKING:
    from sim.scenario.schema import Scenario


class ClaimSpec(Section):
    """An experiment on one of the paper's claims. Its passes run on the scenario's engine."""

    kind: str

    needs: ClassVar[tuple[str, str]]  # the kinds of world and controller
    # `module:function`. examine(claim, scenario, job, folder, progress) writes tables into the folder, and returns its
    # findings as named rows of named numbers.
    examine: ClassVar[str]
    tables: ClassVar[tuple[str, ...]]  # the files that `examine` writes

    def prepare(self, scenario: Scenario) -> None:
        """Refuse a scenario that it cannot examine, and fetch what it needs. Raises InputError."""
        if (scenario.world.kind, scenario.controller.kind) != self.needs:
            raise InputError("this claim needs the world '{}' and the controller '{}'".format(*self.needs))


CLAIMS: Registry[ClaimSpec] = Registry(
    "claim",
    {kind: f"sim.studies.claims.spec:{kind.capitalize()}" for kind in ("equivariance", "tradeoff", "mixing", "movies")},
)


class StabilitySpec(Section):
    """`sizes` are the multiples of the links' perturbation on the curve. `top` links are ranked exactly."""

    sizes: Annotated[list[Positive], Field(max_length=100)] = [1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0]
    top: Annotated[Whole, Field(le=1000)] = 10
    claim: Annotated[SerializeAsAny[ClaimSpec], BeforeValidator(CLAIMS.validate)] | None = None
