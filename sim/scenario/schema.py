"""The scenario as a whole, and its `output` section."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PrivateAttr,
    SerializeAsAny,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from sim.engines.spec import EngineKind, EngineSpec
from sim.errors import InputError
from sim.links.model import LinkModel
from sim.scenario import own_code
from sim.scenario.python_values import with_snapshots, written
from sim.scenario.studies import Axes, StabilitySpec, StressSpec, TuneSpec
from sim.scenario.train import TrainSpec
from sim.section import Count, Label, Section, Whole, either, refuse, refuse_below
from sim.worlds.spec import ControllerSpec, WorldSpec


class RecordSpec(Section):
    """Says which episodes, steps and nodes go into record/. What is left open is chosen to keep the record small."""

    episodes: Annotated[list[Whole] | Literal["all"], either("a list of episodes", "all")] = [0]
    nodes: Annotated[list[Label] | Literal["all"], either("a list of labels", "all")] | None = None
    every: Count | None = None
    start: Whole = Field(0, alias="from")
    until: Whole | None = None


def _switch(value: Any) -> Any:
    """`record: true` keeps the defaults, and `record: false` keeps nothing."""
    return {"true": {}, "false": {"episodes": []}}.get(str(value).lower(), value)


class OutputSpec(Section):
    """Says what the run folder holds beside the metrics."""

    report: bool = True
    record: Annotated[RecordSpec, BeforeValidator(_switch, json_schema_input_type=RecordSpec | bool)] = Field(
        default_factory=RecordSpec
    )
    messages: bool = False
    components: bool = False
    # For a sweep: the key that runs across its plots, the keys of its panels, and the series to compare with.
    across: str | None = None
    panels: list[str] | None = None
    against: dict[str, Label] | None = None


def _listed_models(models: Any) -> Any:
    """Lets `links` be left empty, and refuses a lone model, which pydantic would take for a list of its keys."""
    if isinstance(models, Section):
        raise ValueError(f"should be a list of link models, such as [{type(models).__name__}(...)]")
    return [] if models is None else models


def _swept_values(axes: Any) -> Any:
    """Copies the controllers and worlds among a sweep's values once, for all combinations."""
    try:
        return with_snapshots(axes)
    except InputError as error:
        raise ValueError(str(error)) from None


Links = Annotated[
    list[Annotated[SerializeAsAny[LinkModel], BeforeValidator(own_code.validate_link_model)]],
    BeforeValidator(_listed_models),
]


class Scenario(Section):
    """Describes an experiment: a world, a controller, what happens to the links, and where it all runs."""

    description: str | None = None
    seed: Whole = 0
    episodes: Count = 1
    dtype: Literal["float32", "float64"] = "float32"
    device: Literal["cpu", "cuda"] = "cpu"
    world: Annotated[SerializeAsAny[WorldSpec], BeforeValidator(own_code.validate_world)]
    controller: SerializeAsAny[ControllerSpec] = Field(default="gnn", validate_default=True)
    links: Links = []
    engine: EngineSpec = Field(default_factory=EngineSpec)
    output: OutputSpec = Field(default_factory=OutputSpec)
    train: TrainSpec | None = None
    stability: StabilitySpec | None = None
    stress: StressSpec | None = None
    tune: TuneSpec | None = None
    sweep: Annotated[Axes, AfterValidator(_swept_values), PlainSerializer(written, when_used="json")] | None = None
    _source: Path = PrivateAttr(Path("scenario"))
    _folder: Path = PrivateAttr(default_factory=Path.cwd)
    _code_digest: bytes | None = PrivateAttr(None)  # set by a sweep, so that its workers find the same fingerprint

    @field_validator("controller", mode="before")
    @classmethod
    def _controller_of_this_world(cls, values: Any, info: ValidationInfo) -> Any:
        if "world" not in info.data:  # the world has an error of its own
            return ControllerSpec(kind="unknown")
        return own_code.validate_controller(values, info.data["world"], info)

    @field_validator("train")
    @classmethod
    def _training_worlds(cls, train: TrainSpec | None, info: ValidationInfo) -> TrainSpec | None:
        """Checks each of `train.worlds` as the scenario's world with those changes, and gives their values types."""
        if train is None or not train.worlds or "world" not in info.data:
            return train
        worlds = []
        for number, changes in enumerate(train.worlds):
            if "kind" in changes:
                refuse(f"worlds.{number}.kind", "a controller is trained in one kind of world")
            try:
                world = own_code.validate_world(info.data["world"].stated() | changes, info)
            except ValidationError as invalid:
                refuse_below(f"worlds.{number}", invalid)
            worlds.append({key: world.stated()[key] for key in changes})
        return train.model_copy(update={"worlds": worlds})

    @field_validator("engine", mode="before", json_schema_input_type=EngineSpec | EngineKind)
    @classmethod
    def _engine_by_name(cls, values: Any) -> Any:
        if isinstance(values, dict) and (values.get("actors") or values.get("address")) is not None:
            return {"kind": "ray"} | values
        return {"kind": values} if isinstance(values, str) else values

    @property
    def source(self) -> Path:
        """Gives the file that the scenario came from, for error messages."""
        return self._source

    @property
    def title(self) -> str:
        """What pages call the scenario: its file's name, or that of the run folder which it repeats."""
        is_of_run = self._source.name == "scenario.yaml" and self._source.with_name("summary.json").is_file()
        return self._source.resolve().parent.name if is_of_run else self._source.stem

    def model_dump(self, **options: Any) -> dict[str, Any]:
        """Gives the keys as a mapping. In JSON mode, an object that a user's link model holds is only named."""
        if options.get("mode") == "json":
            options.setdefault("fallback", written)
        return super().model_dump(**options)


@contextmanager
def blamed(scenario: Scenario, key: str) -> Iterator[None]:
    """Adds the scenario's file and this key to any InputError that is raised within."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{scenario.source}: {key}: {error}") from None
