"""report.html, which holds its own figures, and the same figures and tables as files."""

import base64
from itertools import chain
from pathlib import Path
from typing import Any

import jinja2

from sim.reports import claims, series, stability, stress, sweep, tables
from sim.reports.canvas import Plots
from sim.reports.headlines import headlines
from sim.reports.replay.data import replay_data
from sim.reports.worlds import world_figures
from sim.runs.manifest import read_manifest
from sim.runs.reader import RunFolder
from sim.scenario.schema import Scenario

TABLE_ROWS = 200
TABLE_FILES = ("report.html", "table.md", "table.tex", "figures/cost.png", "figures/cost.pdf")  # of a page with a table
FIGURE_NAMES = {  # those of any run, and those that a command or a world adds
    "any": ("cost", "messages", "components"),
    "compare": ("error",),
    "train": ("training",),
    "tune": ("tuning",),
    "stress": ("error", "breakdown", "worst"),
    "stability": ("error", "stability", "open_loop", "response", "ranking"),
    "flocking": ("trajectories", "flock"),
    "grid": ("frequency", "buses"),
    "navigation": ("paths", "faults", "arrivals"),
    "sensor": ("field", "faults", "stations"),
    "signal": ("signal",),
    "ratings": (),
    "traffic": ("queues", "faults", "signal", "vehicles"),
}


def plots(result: RunFolder) -> Plots:
    if result.summary["command"] == "sweep":
        return sweep.figures(result)
    return chain(
        claims.figures(result),
        stability.figures(result),
        stress.figures(result),
        world_figures(result),
        series.figures(result),
    )


def report_files(command: str, scenario: Scenario, folder: Path) -> list[str]:
    """Names the files that this command's report may write, so that a user's file in their way is found beforehand.

    A sweep's figures are named for its metrics, which are not known yet, so the folder's present figures stand in.
    """
    if command == "sweep":
        present = [name for name in read_manifest(folder) if name.startswith("figures/")]
        return [*TABLE_FILES, *present]
    names = [*FIGURE_NAMES["any"], *FIGURE_NAMES.get(command, ()), *FIGURE_NAMES.get(scenario.world.kind, ["world"])]
    if command == "stability" and scenario.stability and scenario.stability.claim:
        names.append(scenario.stability.claim.kind)
    return ["report.html", *(f"figures/{name}.png" for name in names)]


def write_page(result: RunFolder, folder: Path) -> None:
    """Writes the report of a run into `folder`."""
    extras: dict[str, Any] = {}
    if result.summary["command"] == "sweep":
        extras["cells"], extras["note"] = tables.sweep_cells(result)
    else:
        extras["replay"] = replay_data(result)
    if (result.folder / "scenario.yaml").exists():  # the runs of a sweep over outages have none
        extras["scenario"] = (result.folder / "scenario.yaml").read_text(encoding="utf-8")
    render(folder, result.summary, plots(result), rows=headlines(result.summary), **extras)


def render(folder: Path, summary: dict[str, Any], drawn: Plots, **parts: Any) -> None:
    """Writes report.html and its figures.

    With a table, of `cells` and a `note`, it also saves the figures as PDF, and the table as Markdown and LaTeX.
    """
    (folder / "figures").mkdir(exist_ok=True)
    figures = []
    for plot in drawn:
        path = folder / "figures" / f"{Path(plot.name).name}.png"
        plot.figure.savefig(path)
        if "cells" in parts:
            plot.figure.savefig(path.with_suffix(".pdf"))
        figures.append((plot.caption, base64.b64encode(path.read_bytes()).decode()))
    if "cells" in parts:
        for name, write in (("table.md", tables.markdown), ("table.tex", tables.latex)):
            (folder / name).write_text(write(parts["cells"], parts["note"]), encoding="utf-8")
        if len(parts["cells"]) > TABLE_ROWS + 1:
            parts |= {"cells": parts["cells"][: TABLE_ROWS + 1], "note": f"{parts['note']} The rest is in table.md."}
    environment = jinja2.Environment(loader=jinja2.PackageLoader("sim", "reports"), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.get_template("page.jinja").render(summary=summary, figures=figures, **parts)
    (folder / "report.html").write_text(page, encoding="utf-8")
