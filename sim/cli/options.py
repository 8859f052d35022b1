"""The options that the commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sim.errors import InputError
from sim.scenario import yaml_text
from sim.scenario.loading import load
from sim.scenario.schema import Scenario

Name = Annotated[str, Argument(metavar="SCENARIO", help="A YAML file, or a bundled name such as 'flocking'.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="The run folder. By default a new one under runs/.")]
Engine = Annotated[str | None, Option(metavar="central|local|ray", help="Replaces the scenario's engine.")]
Actors = Annotated[str | None, Option(metavar="N|per-node", help="The number of Ray actors. By default one a core.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Replaces a value, such as links.0.p=0.5. Repeatable.")
]
Resume = Annotated[bool, Option("--resume", help="Go on with the unfinished run in --out, or else the latest one.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Start afresh, and replace the run that the folder holds.")]


def scenario_of(
    name: str, settings: list[str] | None, engine: str | None = None, actors: str | None = None
) -> Scenario:
    overrides: dict[str, Any] = {}
    for setting in settings or []:
        key, equals, value = setting.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {setting}: expected KEY=VALUE")
        overrides.pop(key.strip(), None)  # a later setting applies after all earlier ones
        overrides[key.strip()] = yaml_text.parse(value, f"--set {key}")
    if engine or actors:
        overrides["engine.kind"] = engine or "ray"
    if actors:
        overrides["engine.actors"] = actors
    return load(name, overrides)
