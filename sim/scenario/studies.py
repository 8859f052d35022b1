"""The `stability`, `stress`, `tune` and `sweep` sections."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from sim.errors import InputError
from sim.registry import Registry
from sim.section import Between, Count, Positive, Section, Whole, either, refuse
from sim.worlds.spec import ControllerSpec, WorldSpec

if TYPE_CHECKING:
    import numpy as np


class ClaimSpec(Section):
    """An experiment on one of the paper's claims. Its passes run on the scenario's engine."""

    kind: str

    needs: ClassVar[tuple[str, str]]  # the kinds of world and controller
    # `module:function`. examine(claim, scenario, job, folder, progress) writes tables into the folder, and returns its
    # findings as named rows of named numbers.
    examine: ClassVar[str]
    tables: ClassVar[tuple[str, ...]]  # the files that `examine` writes

    def prepare(self, world: WorldSpec, controller: ControllerSpec) -> None:
        """Refuses a world or a controller that it cannot examine, and fetches what it needs. Raises InputError."""
        if (world.kind, controller.kind) != self.needs:
            raise InputError("this claim needs the world '{}' and the controller '{}'".format(*self.needs))


CLAIMS: Registry[ClaimSpec] = Registry(
    "claim",
    {kind: f"sim.paper.claims:{kind.capitalize()}" for kind in ("equivariance", "tradeoff", "mixing", "movies")},
)


class AnySpec(Section):
    """A set of perturbations: the loss of any so many `links`, or any Ŝ = S + EᵀS + SE with ‖E‖ ≤ `relative`."""

    links: Count | None = None
    relative: Annotated[Positive, Field(le=0.5)] | None = None

    one_of: ClassVar = ("links", "relative")


class StabilitySpec(Section):
    """`sizes` are the multiples of the links' perturbation on the curve. `top` links are ranked exactly."""

    sizes: Annotated[list[Positive], Field(max_length=100)] = [1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0]
    top: Annotated[Whole, Field(le=1000)] = 10
    any: AnySpec | None = None
    claim: Annotated[SerializeAsAny[ClaimSpec], BeforeValidator(CLAIMS.validate)] | None = None


class Limits(Section):
    """What a metric must be in an episode that passes."""

    at_most: float | None = None
    at_least: float | None = None

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.at_most is None and self.at_least is None:
            refuse("at_most", "give 'at_most', 'at_least' or both")
        if self.at_most is not None and self.at_least is not None and self.at_least > self.at_most:
            refuse("at_least", "is above 'at_most', so no episode could pass")
        return self


class BreakdownSpec(Between):
    """Asks at which value of the dotted `key` the share of episodes that pass falls below the `level`."""

    key: str
    level: Annotated[float, Field(gt=0, le=0.9999)] = 0.95
    episodes: Count | None = None

    @model_validator(mode="after")
    def _has_width(self) -> Self:
        if self.between[0] == self.between[1]:
            refuse("between", "a range runs from a number up to a larger one")
        return self


class WorstSpec(Section):
    """Asks which so many `links` or `nodes` do most harm to a `metric`. The search has `runs` of so many `episodes`."""

    links: Annotated[Count, Field(le=1000)] | None = None
    nodes: Annotated[Count, Field(le=1000)] | None = None
    metric: str | None = None
    runs: Annotated[Count, Field(le=100_000)] = 400
    episodes: Count = 8

    one_of: ClassVar = ("links", "nodes")

    @property
    def of(self) -> str:
        return "nodes" if self.links is None else "links"

    @property
    def k(self) -> int:
        return self.links or self.nodes or 0

    @model_validator(mode="after")
    def _enough_runs(self) -> Self:
        if self.runs < (least := max(50, 4 * self.k)):
            refuse("runs", f"must be at least {least:,}")
        return self


class StressSpec(Section):
    """The questions of `gnn-sim stress`. An episode passes if each metric in `require` is within its limits."""

    require: dict[str, Limits] = {}
    breakdown: BreakdownSpec | None = None
    worst: WorstSpec | None = None

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not self.require and (self.breakdown or not self.worst):
            refuse("require", "missing; say what an episode must meet, as in {cost: {at_most: 55}}")
        return self

    def is_met(self, metrics: Mapping[str, Sequence[float]]) -> np.ndarray:
        """Says whether each episode passes. One whose metric is not a number does not."""
        import numpy as np

        checks = []
        for name, limits in self.require.items():
            values = np.array(metrics[name])
            checks.append(values <= (np.inf if limits.at_most is None else limits.at_most))
            checks.append(values >= (-np.inf if limits.at_least is None else limits.at_least))
        return np.logical_and.reduce(checks)


class InASweep(Section):
    """Says when a sweep repeats a training or a tuning: for each combination, or once `per` value of some keys."""

    per_combination: bool = False
    per: list[str] | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.per_combination and self.per is not None:
            refuse("per", "give either 'per' or 'per_combination'")
        return self


def _with_ranges(keys: Any) -> Any:
    """Lets a list of keys stand for a mapping of each to no range."""
    return dict.fromkeys(keys) if isinstance(keys, list) and all(isinstance(key, str) for key in keys) else keys


class TuneSpec(InASweep):
    """Says how `gnn-sim tune` searches. It lowers the sum of the metrics in `objective`, each times its weight."""

    keys: Annotated[
        dict[str, Between | None] | None, BeforeValidator(_with_ranges, list[str] | dict[str, Between | None] | None)
    ] = None
    objective: Annotated[dict[str, float], Field(min_length=1)] = {"cost": 1.0}
    runs: Annotated[Count, Field(le=100_000)] | None = None
    episodes: Count = 32
    seeds: Annotated[list[Whole], Field(min_length=1)] | None = None
    spread: Annotated[Positive, Field(le=0.5)] = 0.2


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
