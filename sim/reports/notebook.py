"""How a result shows itself in a notebook."""

from sim.reports.markup import embedded, filled, png_of
from sim.reports.overview import overview_of
from sim.reports.page import plots
from sim.reports.style import default_style
from sim.runs.reader import RunFolder

TABLE_ROWS = 30


@default_style()
def notebook_view(result: RunFolder) -> str:
    """Gives the result's answer, metrics and figures as HTML that holds no script and needs no file."""
    figures = [(plot.caption, embedded(png_of(plot.figure))) for plot in plots(result)]
    overview = overview_of(result)
    return filled("notebook.jinja", summary=result.summary, overview=overview, figures=figures, most_rows=TABLE_ROWS)
