"""The commands, from Python. Each imports what it needs when it is called, so that `import sim` stays quick."""

from __future__ import annotations

import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim.errors import RunError, require_extra
from sim.progress import Progress, quiet
from sim.scenario.loading import load
from sim.scenario.schema import Scenario
from sim.torch_state import own_torch_state

if TYPE_CHECKING:
    from sim.result import Result
    from sim.runs.folder import Destination

Source = Scenario | str | Path | Mapping[str, Any]
Folder = str | Path | None


@own_torch_state()
def run(scenario: Source, out: Folder = None, *, overwrite: bool = False, progress: Progress | None = None) -> Result:
    """Run a scenario, and write its run folder to `out`.

    With no `out` the folder is temporary, lasts as long as the result, and has no report.
    """
    from sim.runs.running import run_scenario

    return _perform("run", run_scenario, scenario, out=out, overwrite=overwrite, progress=progress)


@own_torch_state()
def compare(
    scenario: Source, out: Folder = None, *, overwrite: bool = False, progress: Progress | None = None
) -> Result:
    """As `run`, and check it against the centralized computation: see `result.summary["comparison"]["agrees"]`."""
    from sim.runs.running import run_scenario

    work = partial(run_scenario, compare=True)
    return _perform("compare", work, scenario, out=out, overwrite=overwrite, progress=progress)


@own_torch_state()
def train(scenario: Source, out: Folder = None, *, overwrite: bool = False, progress: Progress | None = None) -> Result:
    """Train as the scenario's `train` section says, and then run the scenario with the weights, as a test.

    The weights are in `result.weights`. If `out` holds an interrupted training of this scenario, it goes on from there.
    """
    from sim.training.command import train_scenario

    return _perform("train", train_scenario, scenario, out=out, overwrite=overwrite, progress=progress)


@own_torch_state()
def stability(
    scenario: Source, out: Folder = None, *, overwrite: bool = False, progress: Progress | None = None
) -> Result:
    """As `compare`, in float64, and bound how far the links move the outputs: see `result.summary["stability"]`."""
    from sim.studies.command import stability_scenario

    return _perform("stability", stability_scenario, scenario, out=out, overwrite=overwrite, progress=progress)


@own_torch_state()
def stress(
    scenario: Source, out: Folder = None, *, overwrite: bool = False, progress: Progress | None = None
) -> Result:
    """As `run`, and answer the questions of the scenario's `stress` section: see `result.summary["stress"]`.

    If `out` holds an interrupted attempt, the runs that it finished are not repeated.
    """
    from sim.stress_tests.command import stress_scenario

    return _perform("stress", stress_scenario, scenario, out=out, overwrite=overwrite, progress=progress)


@own_torch_state()
def tune(scenario: Source, out: Folder = None, *, overwrite: bool = False, progress: Progress | None = None) -> Result:
    """Tune the controller's numbers on validation episodes, and run the scenario with the best, as a test.

    Those are in `result.summary["tune"]["best"]`. If `out` holds an interrupted tuning, it goes on from there.
    """
    from sim.tuning.command import tune_scenario

    return _perform("tune", tune_scenario, scenario, out=out, overwrite=overwrite, progress=progress)


@own_torch_state()
def sweep(scenario: Source, out: Folder = None, *, overwrite: bool = False, progress: Progress | None = None) -> Result:
    """Run every combination in the scenario's `sweep` section: see `result.results` and `result.paired`.

    Runs that `out` already holds are not repeated. Those that failed are in `result.summary["failed"]`.
    """
    from sim.sweeps.command import sweep_scenario

    return _perform("sweep", sweep_scenario, scenario, out=out, overwrite=overwrite, progress=progress)


@own_torch_state()
def export(
    scenario: Source,
    out: str | Path,
    *,
    bytes: int | None = None,
    neighbours: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Write one node's whole program to the folder `out`, as ONNX, C and Python. Returns its description, node.json.

    A packet takes at most so many `bytes`, and a node keeps the messages of at most so many `neighbours`.
    """
    require_extra("export", "onnx", "onnxscript", "onnxruntime", "emx_onnx_cgen")
    from sim.exports.command import export_scenario
    from sim.runs.folder import Destination

    destination = Destination(Path(out).expanduser(), overwrite)
    return export_scenario(_loaded(scenario), destination, progress or quiet, most_bytes=bytes, slots=neighbours)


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


@own_torch_state()
def check(scenario: Source, *, deep: bool = False) -> None:
    """Raise InputError if the scenario, or a file that it names, could not be run.

    With `deep`, also take and draw the first step of its first episode, and raise RunError if that fails.
    """
    import torch

    from sim.runs.drawings import has_drawings, shapes_of_step
    from sim.scenario.build import build
    from sim.scenario.controllers import GnnSpec
    from sim.simulator.step import BlockSimulator
    from sim.sweeps.combinations import axes_of, combinations
    from sim.training.command import prepare

    loaded = _loaded(scenario)
    if not loaded.world.at_hand():
        return
    if loaded.sweep is not None:  # every combination's keys and values, and the first one in full
        loaded = combinations(loaded, axes_of(loaded))[0].scenario
    controller = loaded.controller
    if loaded.train is not None and isinstance(controller, GnnSpec):
        untrained, _, _ = prepare(loaded)
        job = build(loaded) if controller.weights or controller.layers else untrained
    else:
        job = build(loaded)
    if deep:
        simulator = BlockSimulator(replace(job, episodes=job.episodes[:1]))
        with torch.inference_mode():
            _, log = simulator.step(simulator.reset())
            log.metrics  # noqa: B018
            if has_drawings(job):
                shapes_of_step(log)


def open_run(folder: Result | str | Path) -> Result:
    """The result that a run folder holds."""
    from sim.result import Result

    return folder if isinstance(folder, Result) else Result(folder)


def _loaded(source: Source) -> Scenario:
    return source if isinstance(source, Scenario) else load(source)


def _perform(
    command: str,
    work: Callable[[Scenario, Destination, Progress], None],
    source: Source,
    *,
    out: Folder,
    overwrite: bool,
    progress: Progress | None,
) -> Result:
    """Lets `work` publish its run folder, and only then draws the report, which so cannot cost the run."""
    from sim.runs.fingerprint import fingerprint
    from sim.runs.folder import REPORT_DUE, Destination, awaits_only_report

    scenario = _loaded(source)
    folder = _path(out)
    progress = progress or quiet
    if folder is None:
        with ExitStack() as cleanup:
            folder = Path(tempfile.mkdtemp(prefix="gnn-sim-"))
            cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
            work(scenario, Destination(folder), progress)
            result = open_run(folder)
            weakref.finalize(result, cleanup.pop_all().close)
        return result
    if not scenario.output.report:
        work(scenario, Destination(folder, overwrite), progress)
        return open_run(folder)

    from sim.reports.page import report_files

    request = f"{command} {fingerprint(scenario)}"
    destination = Destination(folder, overwrite, report_files(command, scenario, folder), request)
    if command == "sweep" or not awaits_only_report(destination):  # a sweep itself finds the runs that it lacks
        work(scenario, destination, progress)
    progress("report", 0)
    try:
        report(folder)
    except Exception as error:
        raise RunError(f"{folder}: the results are saved, but their report could not be drawn: {error}") from error
    progress("report", 1)
    (folder / REPORT_DUE).unlink(missing_ok=True)
    return open_run(folder)


def _path(out: Folder) -> Path | None:
    return None if out is None else Path(out).expanduser()
