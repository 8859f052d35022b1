"""What the Python API returns."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from sim.runs.reader import RunFolder

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result(RunFolder):
    """A run folder, with the statistics and the figures that are made from it."""

    @cached_property
    def answer(self) -> str:
        """What the command found, in the sentences with which its report and its output in the terminal begin."""
        from sim.reports.overview import overview_of

        return " ".join(overview_of(self).answer)

    @cached_property
    def paired(self) -> pd.DataFrame:
        """A sweep's row for each combination: means, paired differences, their 95% intervals, and which is best."""
        return self.paired_against(None)

    def paired_against(self, labels: Mapping[str, Any] | None) -> pd.DataFrame:
        """Gives `paired` with differences from the series that has these labels, such as {"controller": "local"}."""
        from sim.sweeps.statistics import design_of, paired_table

        return paired_table(self, design_of(self, labels))

    def figures(self) -> dict[str, "Figure"]:
        """The report's figures, drawn anew, by name."""
        from sim.reports.page import plots
        from sim.reports.style import default_style

        with default_style():
            return {plot.name: plot.figure for plot in plots(self)}

    def _repr_html_(self) -> str:
        """Lets a notebook show the answer, the metrics and the figures."""
        from sim.reports.notebook import notebook_view

        return notebook_view(self)
