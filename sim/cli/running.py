"""The commands that run a scenario."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from sim import api
from sim.cli.display import progress_bar, show_result
from sim.cli.options import Actors, Engine, Name, Out, Overwrite, Settings, scenario_of, unused
from sim.errors import RunError
from sim.runs.folder import CHECKPOINT


def _command(action: Callable[..., Any], purpose: str) -> Callable[..., None]:
    def command(
        name: Name,
        out: Out = None,
        engine: Engine = None,
        actors: Actors = None,
        settings: Settings = None,
        overwrite: Overwrite = False,
    ) -> None:
        scenario = scenario_of(name, settings, engine, actors)
        out = out or unused(Path("runs", scenario.source.stem))
        try:
            with progress_bar() as progress:
                result = action(scenario, out, overwrite=overwrite, progress=progress)
        except KeyboardInterrupt:
            resumable = f"; to go on, repeat the command with --out {out}" if (out / CHECKPOINT).exists() else ""
            raise RunError(f"interrupted{resumable}") from None
        show_result(result)

    command.__doc__ = purpose
    return command


run = _command(api.run, "Run a scenario, and write its run folder and report.")
compare = _command(api.compare, "Run a scenario, and measure it against the centralized computation.")
train = _command(api.train, "Train a GNN and test it. The same command, with the same --out, resumes it.")
stability = _command(api.stability, "Measure and bound how far the link changes move a GNN, and rank its links.")
