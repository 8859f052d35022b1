"""The whole scenario."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PrivateAttr, SerializeAsAny, ValidationInfo, field_validator

from sim.engines.spec import EngineKind, EngineSpec
from sim.errors import InputError
from sim.links.model import LinkModel
from sim.scenario import own_code
from sim.scenario.controllers import CONTROLLERS
from sim.scenario.studies import Axes, StabilitySpec
from sim.scenario.train import TrainSpec
from sim.section import Count, Label, Section, Whole, either
from sim.worlds import WORLDS
from sim.worlds.spec import ControllerSpec, WorldSpec


class RecordSpec(Section):
    """Which episodes, steps and nodes go into record/. What is left open is chosen so that the record stays small."""

    episodes: Annotated[list[Whole] | Literal["all"], either("a list of episodes", "all")] = [0]
    nodes: Annotated[list[Label] | Literal["all"], either("a list of labels", "all")] | None = None
    every: Count | None = None
    start: Whole = Field(0, alias="from")
    until: Whole | None = None


def _switch(value: Any) -> Any:
    """`record: true` keeps the defaults, and `record: false` keeps nothing."""
    return {"true": {}, "false": {"episodes": []}}.get(str(value).lower(), value)


class OutputSpec(Section):
    """What the run folder holds beside the metrics."""

    report: bool = True
    record: Annotated[RecordSpec, BeforeValidator(_switch, json_schema_input_type=RecordSpec | bool)] = Field(
        default_factory=RecordSpec
    )
    messages: bool = False
    components: bool = False


def _world(values: Any, info: ValidationInfo) -> Any:
    return own_code.validate(WORLDS, WorldSpec, values, info)


Links = Annotated[
    list[Annotated[SerializeAsAny[LinkModel], BeforeValidator(own_code.validate_link_model)]],
    BeforeValidator(lambda models: [] if models is None else models),
]


class Scenario(Section):
    """A world, a controller, what happens to the links, and where it all runs."""

    description: str | None = None
    seed: Whole = 0
    episodes: Count = 1
    dtype: Literal["float32", "float64"] = "float32"
    world: Annotated[SerializeAsAny[WorldSpec], BeforeValidator(_world)]
    controller: SerializeAsAny[ControllerSpec] = Field(default="gnn", validate_default=True)
    links: Links = []
    engine: EngineSpec = Field(default_factory=EngineSpec)
    output: OutputSpec = Field(default_factory=OutputSpec)
    train: TrainSpec | None = None
    stability: StabilitySpec | None = None
    sweep: Axes | None = None
    _source: Path = PrivateAttr(Path("scenario"))
    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @field_validator("controller", mode="before")
    @classmethod
    def _controller_of_this_world(cls, values: Any, info: ValidationInfo) -> Any:
        if "world" not in info.data:  # the world has an error of its own
            return ControllerSpec(kind="unknown")
        world = info.data["world"]
        return own_code.validate(CONTROLLERS | world.controllers, ControllerSpec, values, info).within(world)

    @field_validator("engine", mode="before", json_schema_input_type=EngineSpec | EngineKind)
    @classmethod
    def _engine_by_name(cls, values: Any) -> Any:
        if isinstance(values, dict) and (values.get("actors") or values.get("address")) is not None:
            return {"kind": "ray"} | values
        return {"kind": values} if isinstance(values, str) else values

    @property
    def source(self) -> Path:
        """The file that this came from, for messages."""
        return self._source


@contextmanager
def blamed(scenario: Scenario, key: str) -> Iterator[None]:
    """Say which file and key an InputError is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{scenario.source}: {key}: {error}") from None
