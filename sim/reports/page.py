"""report.html, which holds its own figures, and the same figures as files."""

import base64
import pkgutil
from importlib import resources
from itertools import chain

import jinja2

from sim.reports import series
from sim.reports.headlines import headlines
from sim.runs.result import Result
from sim.stability.plots import figures as stability_figures
from sim.worlds import WORLDS

SCENARIO_CHARACTERS = 6_000


def write_page(result: Result) -> None:
    own = WORLDS[result.summary["world"]].plots
    (result.folder / "figures").mkdir(exist_ok=True)
    figures = []
    for plot in chain(stability_figures(result), pkgutil.resolve_name(own)(result) if own else (), series.figures(result)):
        path = result.folder / "figures" / f"{plot.name}.png"
        plot.figure.savefig(path)
        figures.append((plot.caption, base64.b64encode(path.read_bytes()).decode()))
    scenario = (result.folder / "scenario.yaml").read_text(encoding="utf-8")
    template = jinja2.Template(resources.files(__package__).joinpath("page.jinja").read_text(), autoescape=True)
    page = template.render(
        summary=result.summary,
        rows=headlines(result.summary),
        figures=figures,
        scenario=scenario[:SCENARIO_CHARACTERS],
        cut=len(scenario) > SCENARIO_CHARACTERS,
    )
    (result.folder / "report.html").write_text(page, encoding="utf-8")
