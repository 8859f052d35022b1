"""report.html, which holds its own figures, and the same figures and tables as files."""

from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from sim.reports import claims, series, stability, stress, sweep
from sim.reports.canvas import Plot, Plots
from sim.reports.files import entries
from sim.reports.markup import embedded, filled, png_of
from sim.reports.narrow import narrow_png
from sim.reports.overview import Overview, overview_of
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


class EmbeddedFigure(NamedTuple):
    """Holds a figure's images for a `wide` and a `narrow` screen, and the names of its files."""

    caption: str
    wide: str
    narrow: str
    files: list[str]


def plots(result: RunFolder) -> Plots:
    if result.summary["command"] == "report":  # a comparison of runs keeps none of their data
        return iter(())
    if result.summary["command"] == "sweep":
        return sweep.figures(result)
    return chain(
        claims.figures(result),
        stability.figures(result),
        stress.figures(result),
        series.training_figures(result),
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
    """Writes the report of a run into `folder`, from where it will join the run's own files."""
    beside = [name for name in read_manifest(result.folder) if (result.folder / name).exists()]
    extras: dict[str, Any] = {}
    if result.summary["command"] == "sweep":
        beside += ["runs/"] if (result.folder / "runs").is_dir() else []
    else:
        extras["replay"] = replay_data(result)
    if (result.folder / "scenario.yaml").exists():  # the runs of a sweep over outages have none
        extras["scenario"] = (result.folder / "scenario.yaml").read_text(encoding="utf-8")
    render(folder, result.summary, overview_of(result), plots(result), beside=beside, **extras)


def render(
    folder: Path, summary: dict[str, Any], overview: Overview, drawn: Plots, *, beside: list[str], **parts: Any
) -> None:
    """Writes report.html and its figures. The page links to those, and to the other files that stand `beside` it.

    A page that tabulates several runs also saves its figures as PDF, and its table as Markdown and LaTeX.
    """
    is_tabular = summary["command"] in ("sweep", "report")
    (folder / "figures").mkdir(exist_ok=True)
    figures = [_saved(plot, folder, with_pdf=is_tabular) for plot in drawn]
    written = [name for figure in figures for name in figure.files]
    if is_tabular:
        for name, text in (("table.md", overview.table.markdown()), ("table.tex", overview.table.latex())):
            (folder / name).write_text(text, encoding="utf-8")
            written.append(name)
    page = filled(
        "page.jinja",
        summary=summary,
        overview=overview,
        figures=figures,
        files=entries([*beside, *written]),
        is_tabular=is_tabular,
        most_rows=TABLE_ROWS,
        **parts,
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def _saved(plot: Plot, folder: Path, with_pdf: bool) -> EmbeddedFigure:
    """Writes a figure's files, and then draws it again for a phone."""
    stem = f"figures/{Path(plot.name).name}"
    files = [f"{stem}.png"]
    wide = png_of(plot.figure)
    (folder / files[0]).write_bytes(wide)
    if with_pdf:
        files.append(f"{stem}.pdf")
        plot.figure.savefig(folder / files[1])
    return EmbeddedFigure(plot.caption, embedded(wide), embedded(narrow_png(plot.figure)), files)
