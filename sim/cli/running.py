"""The commands that run a scenario."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from sim import api
from sim.cli.display import progress_bar, show_result
from sim.cli.options import Actors, Engine, Name, Out, Overwrite, Resume, Settings, scenario_of
from sim.errors import InputError, RunError
from sim.runs.folder import resumable, unused


def _command(action: Callable[..., Any], purpose: str) -> Callable[..., None]:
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
            with progress_bar() as progress:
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

    command.__doc__ = purpose
    return command


def _claimed(stem: Path) -> Path:
    """A new folder, which no run that starts at the same moment can also take."""
    while True:
        try:
            (folder := unused(stem)).mkdir(parents=True)
        except FileExistsError:
            if not stem.parent.is_dir():
                raise InputError(f"{stem.parent}: is no folder; name another with --out") from None
        except OSError as error:
            raise InputError(f"{stem.parent}: cannot write there: {error.strerror}; name a folder with --out") from None
        else:
            return folder


def _unfinished(stem: Path) -> Path:
    folders = [
        path for path in stem.parent.glob("*-*") if path.name.rpartition("-")[0] == stem.name and resumable(path)
    ]
    if not folders:
        raise InputError(f"--resume: there is no unfinished {stem}-N; name the folder with --out")
    return max(folders, key=lambda folder: folder.stat().st_mtime)


run = _command(api.run, "Run a scenario, and write its run folder and report.")
compare = _command(api.compare, "Run a scenario, and measure it against the centralized computation.")
train = _command(api.train, "Train a controller, and then test it.")
sweep = _command(api.sweep, "Run every combination in the scenario's sweep section, and plot and tabulate them.")
stability = _command(api.stability, "Measure and bound how far the link changes move a GNN, and rank its links.")
