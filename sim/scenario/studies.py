"""The `stability` and `sweep` sections."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, SerializeAsAny

from sim.errors import InputError
from sim.registry import Registry
from sim.section import Positive, Section, Whole, either
from sim.worlds.spec import ControllerSpec, WorldSpec


class ClaimSpec(Section):
    """An experiment on one of the paper's claims. Its passes run on the scenario's engine."""

    kind: str

    needs: ClassVar[tuple[str, str]]  # the kinds of world and controller
    # `module:function`. examine(claim, scenario, job, folder, progress) writes tables into the folder, and returns its
    # findings as named rows of named numbers.
    examine: ClassVar[str]
    tables: ClassVar[tuple[str, ...]]  # the files that `examine` writes

    def prepare(self, world: WorldSpec, controller: ControllerSpec) -> None:
        """Refuse a world or a controller that it cannot examine, and fetch what it needs. Raises InputError."""
        if (world.kind, controller.kind) != self.needs:
            raise InputError("this claim needs the world '{}' and the controller '{}'".format(*self.needs))


CLAIMS: Registry[ClaimSpec] = Registry(
    "claim",
    {kind: f"sim.paper.claims:{kind.capitalize()}" for kind in ("equivariance", "tradeoff", "mixing", "movies")},
)


class StabilitySpec(Section):
    """`sizes` are the multiples of the links' perturbation on the curve. `top` links are ranked exactly."""

    sizes: Annotated[list[Positive], Field(max_length=100)] = [1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0]
    top: Annotated[Whole, Field(le=1000)] = 10
    claim: Annotated[SerializeAsAny[ClaimSpec], BeforeValidator(CLAIMS.validate)] | None = None


def _plain(values: Any) -> Any:
    if isinstance(values, range | tuple):
        return list(values)
    return values.tolist() if hasattr(values, "tolist") else values


Values = Annotated[
    Annotated[list[Any], Field(min_length=1)]
    | Annotated[dict[str, Any], Field(min_length=1)]
    | Literal["each-link", "each-node"],
    either("a list of values", "a mapping of names to values", "each-link", "each-node"),
    BeforeValidator(_plain),
]
Axes = Annotated[dict[str, Values], Field(min_length=1)]
"""The `sweep` section: for each dotted key, a list of values, a mapping of names to values, or an outage of each."""
