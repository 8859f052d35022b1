"""The commands, from Python. Each imports what it needs when it is called, so that `import sim` stays quick."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim.progress import Progress, quiet
from sim.scenario.loading import load
from sim.scenario.schema import Scenario

if TYPE_CHECKING:
    from sim.runs.result import Result

Source = Scenario | str | Path | Mapping[str, Any]
Folder = str | Path | None


def run(scenario: Source, out: Folder = None, *, overwrite: bool = False, progress: Progress | None = None) -> Result:
    """Run a scenario, and write its run folder to `out`.

    With no `out` the folder is temporary, lasts as long as the result, and has no report.
    """
    from sim.runs.running import run_scenario

    return run_scenario(*_arguments(scenario, out, overwrite, progress), compare=False)


def compare(
    scenario: Source, out: Folder = None, *, overwrite: bool = False, progress: Progress | None = None
) -> Result:
    """As `run`, and measure it against the centralized computation: see `result.summary["comparison"]`."""
    from sim.runs.running import run_scenario

    return run_scenario(*_arguments(scenario, out, overwrite, progress), compare=True)


def train(scenario: Source, out: Folder = None, *, overwrite: bool = False, progress: Progress | None = None) -> Result:
    """Train as the scenario's `train` section says, and then run the scenario with the weights, as a test.

    The weights are in `result.weights`. If `out` holds an interrupted training of this scenario, it goes on from there.
    """
    from sim.training.command import train_scenario

    return train_scenario(*_arguments(scenario, out, overwrite, progress))


def stability(
    scenario: Source, out: Folder = None, *, overwrite: bool = False, progress: Progress | None = None
) -> Result:
    """As `compare`, in float64, and bound how far the links move the outputs: see `result.summary["stability"]`."""
    from sim.studies.command import stability_scenario

    return stability_scenario(*_arguments(scenario, out, overwrite, progress))


def sweep(scenario: Source, out: Folder = None, *, overwrite: bool = False, progress: Progress | None = None) -> Result:
    """Run every combination in the scenario's `sweep` section: see `result.results` and `result.paired`.

    Runs that `out` already holds are not repeated. Those that failed are in `result.summary["failed"]`.
    """
    from sim.sweeps.command import sweep_scenario

    return sweep_scenario(*_arguments(scenario, out, overwrite, progress))


def report(*runs: Result | str | Path, out: Folder = None, overwrite: bool = False) -> Path:
    """Redraw a run's report in its own folder, or compare runs in the folder `out`. Returns the page."""
    from sim.reports.commands import report_runs

    return report_runs([open_run(run) for run in runs], _path(out), overwrite)


def animate(
    run: Result | str | Path,
    out: Folder = None,
    *,
    episode: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> list[Path]:
    """Write a .gif or an .mp4. By default: animation.gif in the run's folder, and with ffmpeg animation.mp4 too."""
    from sim.reports.commands import animate_run

    return animate_run(open_run(run), _path(out), episode, overwrite, progress or quiet)


def check(scenario: Source) -> None:
    """Raise InputError if the scenario, or a file that it names, could not be run."""
    from sim.runs.checking import check_scenario

    loaded = _loaded(scenario)
    if loaded.world.at_hand():
        check_scenario(loaded)


def open_run(folder: Result | str | Path) -> Result:
    """The result that a run folder holds."""
    from sim.runs.result import Result

    return folder if isinstance(folder, Result) else Result(folder)


def _loaded(source: Source) -> Scenario:
    return source if isinstance(source, Scenario) else load(source)


def _arguments(
    source: Source, out: Folder, overwrite: bool, progress: Progress | None
) -> tuple[Scenario, Path | None, bool, Progress]:
    return _loaded(source), _path(out), overwrite, progress or quiet


def _path(out: Folder) -> Path | None:
    return None if out is None else Path(out).expanduser()
