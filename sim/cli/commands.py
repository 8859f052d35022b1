"""The commands, and the options that they share."""

import json
import re
import shutil
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sim import api
from sim.cli.display import progress_bar, show_export, show_result, show_rows
from sim.engines.actors.head_start import head_start
from sim.errors import InputError, RunError
from sim.links import LINK_MODELS
from sim.registry import Registry
from sim.runs.folder import resumable, unused
from sim.scenario import bundled, yaml_text
from sim.scenario.controllers import CONTROLLERS
from sim.scenario.json_schema import json_schema
from sim.scenario.loading import load
from sim.scenario.schema import Scenario
from sim.worlds import WORLDS

Name = Annotated[str, Argument(metavar="SCENARIO", help="A YAML file, or a bundled name such as 'flocking'.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="The run folder. By default a new one under runs/.")]
Engine = Annotated[str | None, Option(metavar="central|local|ray", help="Replaces the scenario's engine.")]
Actors = Annotated[str | None, Option(metavar="N|per-node", help="The number of Ray actors. By default one a core.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Replaces a value, such as links.0.p=0.5. Repeatable.")
]
Resume = Annotated[bool, Option("--resume", help="Go on with the unfinished run in --out, or else the latest one.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Start afresh, and replace the run that the folder holds.")]
SCHEMA = "gnn-sim.schema.json"
IPV6_ADDRESS = re.compile(r"\[[0-9A-Fa-f:.]+\]:\d+")  # YAML would take its start for a list


def scenario_of(
    name: str, settings: list[str] | None, engine: str | None = None, actors: str | None = None
) -> Scenario:
    """Loads a scenario with the changes that the options --set, --engine and --actors ask for."""
    overrides: dict[str, Any] = {}
    for setting in settings or []:
        key, equals, value = setting.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {setting}: expected KEY=VALUE")
        overrides.pop(key.strip(), None)  # a later setting applies after all earlier ones
        overrides[key.strip()] = value if IPV6_ADDRESS.fullmatch(value) else yaml_text.parse(value, f"--set {key}")
    if engine or actors:
        overrides["engine.kind"] = engine or "ray"
    if actors:
        overrides["engine.actors"] = actors
    return load(name, overrides)


def _command(action: Callable[..., Any], purpose: str, runs_at_once: bool = False) -> Callable[..., None]:
    """Makes the command for an `action` of `sim.api` that writes a run folder. `purpose` is its line of help."""

    def command(
        name: Name,
        out: Out = None,
        engine: Engine = None,
        actors: Actors = None,
        settings: Settings = None,
        overwrite: Overwrite = False,
        resume: Resume = False,
    ) -> None:
        if overwrite and resume:
            raise InputError("--overwrite starts afresh, and --resume goes on; give one of them")
        scenario = scenario_of(name, settings, engine, actors)
        stem = Path("runs", scenario.source.stem)
        folder = out or (_unfinished(stem) if resume else _claimed(stem))
        try:
            with progress_bar() as progress, head_start(scenario.engine) if runs_at_once else nullcontext():
                result = action(scenario, folder, overwrite=overwrite, progress=progress)
        except KeyboardInterrupt:
            options = f"--resume --out {folder}{' in place of --overwrite' if overwrite else ''}"
            advice = f"; to go on, repeat the command with {options}" if resumable(folder) else ""
            raise RunError(f"interrupted{advice}") from None
        finally:
            if out is None:
                with suppress(OSError):  # only if they are empty
                    folder.rmdir()
                    folder.parent.rmdir()
        show_result(result)
        if failed := result.summary.get("failed"):
            raise RunError(f"{len(failed):,} of the runs failed; the same command, with --out {folder}, retries them")
        if disagreements := result.summary.get("comparison", {}).get("disagreements"):
            raise RunError(f"the comparison failed: {'; '.join(disagreements)}")

    command.__doc__ = purpose
    return command


run = _command(api.run, "Run a scenario, and write its run folder and report.", runs_at_once=True)
compare = _command(api.compare, "Run a scenario, and check it against the centralized computation.", runs_at_once=True)
train = _command(api.train, "Train a controller, and then test it.")
sweep = _command(api.sweep, "Run every combination in the scenario's sweep section, and plot and tabulate them.")
stability = _command(api.stability, "Measure and bound how far the link changes move a GNN, and rank its links.")
stress = _command(api.stress, "Find how often a requirement is met, where it breaks, and the worst failures.")
tune = _command(api.tune, "Tune a controller's numbers on validation episodes, and then test it.")


def _claimed(stem: Path) -> Path:
    """Makes a new folder, which no run that starts at the same moment can also take."""
    while True:
        try:
            folder = unused(stem)
            folder.mkdir(parents=True)
        except FileExistsError:
            if not stem.parent.is_dir():
                raise InputError(f"{stem.parent}: is no folder; name another with --out") from None
        except OSError as error:
            raise InputError(f"{stem.parent}: cannot write there: {error.strerror}; name a folder with --out") from None
        else:
            return folder


def _unfinished(stem: Path) -> Path:
    """Finds the latest of the folders stem-1, stem-2, ... in which a command can go on."""
    folders = [
        path for path in stem.parent.glob("*-*") if path.name.rpartition("-")[0] == stem.name and resumable(path)
    ]
    if not folders:
        raise InputError(f"--resume: there is no unfinished {stem}-N; name the folder with --out")
    return max(folders, key=lambda folder: folder.stat().st_mtime)


def export(
    name: Name,
    out: Annotated[Path | None, Option(metavar="DIR", help="The folder. By default a new one under runs/.")] = None,
    most_bytes: Annotated[int | None, Option("--bytes", help="The most bytes in a packet, with its header.")] = None,
    neighbours: Annotated[int | None, Option(help="The most neighbours whose messages a node keeps.")] = None,
    settings: Settings = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the export that the folder holds.")] = False,
) -> None:
    """Write one node's whole program as ONNX, C and Python, for a device."""
    scenario = scenario_of(name, settings)
    folder = out or unused(Path("runs", f"{scenario.source.stem}-node"))
    with progress_bar() as progress:
        options = {"bytes": most_bytes, "neighbours": neighbours}
        description = api.export(scenario, folder, overwrite=overwrite, progress=progress, **options)
    show_export(description, folder)


def report(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Where a comparison goes. By default under runs/.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Redraw a saved run's report, or compare several runs on one page."""
    out = out or (unused(Path("runs", "report")) if len(runs) > 1 else None)
    page = api.report(*runs, out=out, overwrite=overwrite)
    show_result(api.open_run(page.parent))


def animate(
    run: Annotated[Path, Argument(help="A run folder.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="A .gif, or with ffmpeg an .mp4.")] = None,
    episode: Annotated[int | None, Option(help="By default the first that was recorded.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Make an animation of a saved run: RUN/animation.gif, and RUN/animation.mp4 where ffmpeg is present."""
    with progress_bar() as progress:
        paths = api.animate(run, out, episode=episode, overwrite=overwrite, progress=progress)
    print(f"Animation: {', '.join(map(str, paths))}")


def list_() -> None:
    """List the bundled scenarios and weights, and the kinds of world, controller and link model."""
    examples = bundled.examples().items()
    tables = {
        "Scenarios": {name: yaml_text.parse(path.read_text("utf-8"), name)["description"] for name, path in examples}
    }
    tables["Worlds"] = _purposes(WORLDS)
    tables["Controllers"] = _purposes(CONTROLLERS)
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
    examples = bundled.examples()
    path = out or Path(name if name.endswith((".yaml", ".yml")) else f"{name}.yaml")
    example = examples.get(Path(name).stem, examples["flocking"])
    inputs = {
        file: path.with_name(file.name)
        for file in scenario_of(str(example), None).files()
        if file.parent == example.parent
    }
    for file in (path, *inputs.values()):
        if file.exists():
            raise InputError(f"{file}: already exists; choose another name or folder with --out")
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
    deep: Annotated[bool, Option("--deep", help="Also take the first step, which tries your own code.")] = False,
) -> None:
    """Build a scenario, with every file and node that it names, without running it."""
    scenario = scenario_of(name, settings)
    if not scenario.world.at_hand():
        print(f"{name}: its keys and values are fine. Its data has yet to be downloaded.")
    else:
        api.check(scenario, deep=deep)
        print(f"{name}: fine. It was built, with all that it names{', and took a step' if deep else ''}.")


def schema() -> None:
    """Print the JSON Schema of a scenario."""
    print(json.dumps(json_schema(), indent=1))
