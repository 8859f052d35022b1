"""The commands that get a newcomer started."""

import json
import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sim import api
from sim.cli.display import show_rows
from sim.cli.options import Name, Settings, scenario_of
from sim.errors import InputError
from sim.links import LINK_MODELS
from sim.registry import Registry
from sim.scenario import bundled, yaml_text
from sim.scenario.controllers import CONTROLLERS
from sim.scenario.json_schema import json_schema
from sim.worlds import WORLDS

SCHEMA = "gnn-sim.schema.json"


def list_() -> None:
    """List the bundled scenarios and weights, and the kinds of world, controller and link model."""
    examples = bundled.examples().items()
    tables = {
        "Scenarios": {name: yaml_text.parse(path.read_text("utf-8"), name)["description"] for name, path in examples}
    }
    tables["Worlds"], tables["Controllers"] = _purposes(WORLDS), _purposes(CONTROLLERS)
    for world in WORLDS.kinds:
        own = _purposes(Registry("controller", WORLDS[world].controllers))
        tables["Controllers"] |= {f"{kind} ({world})": purpose for kind, purpose in own.items()}
    tables["Link models"] = _purposes(LINK_MODELS)
    for title, rows in tables.items():
        print(title)
        show_rows((f"  {name}", purpose) for name, purpose in rows.items())
        print()
    print(f"Weights\n  {', '.join(bundled.weights())}")


def _purposes(registry: Registry) -> dict[str, str]:
    return {kind: (registry[kind].__doc__ or "").partition("\n")[0].replace("`", "") for kind in registry.kinds}


def init(
    name: Annotated[str, Argument(help="A bundled scenario to copy. Any other name starts from 'flocking'.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="By default NAME.yaml.")] = None,
) -> None:
    """Write a commented scenario to edit, and a JSON Schema beside it that gives editors completion."""
    examples, path = bundled.examples(), out or Path(name if name.endswith((".yaml", ".yml")) else f"{name}.yaml")
    example = examples.get(Path(name).stem, examples["flocking"])
    inputs = {
        file: path.with_name(file.name)
        for file in scenario_of(str(example), None).files()
        if file.parent == example.parent
    }
    for taken in (file for file in (path, *inputs.values()) if file.exists()):
        raise InputError(f"{taken}: already exists; choose another name or folder with --out")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"# yaml-language-server: $schema={SCHEMA}\n{example.read_text('utf-8')}", "utf-8")
        path.with_name(SCHEMA).write_text(json.dumps(json_schema(), indent=1))
        for source, copy in inputs.items():
            shutil.copyfile(source, copy)
    except OSError as error:
        raise InputError(f"{error.filename}: cannot write there: {error.strerror}") from None
    print(f"Wrote {path}, from the bundled '{example.stem}'. Edit it, and then: gnn-sim run {path}")


def check(
    name: Name,
    settings: Settings = None,
    deep: Annotated[bool, Option("--deep", help="At present the same check.")] = False,
) -> None:
    """Build a scenario, with every file and node that it names, without running it."""
    scenario = scenario_of(name, settings)
    if not scenario.world.at_hand():
        print(f"{name}: its keys and values are fine. Its data has yet to be downloaded.")
    else:
        api.check(scenario)
        print(f"{name}: fine. It was built, with all that it names.")


def schema() -> None:
    """Print the JSON Schema of a scenario."""
    print(json.dumps(json_schema(), indent=1))
