"""A sweep's table as text: cells, Markdown and LaTeX."""

import math
import re

from sim.runs.reader import RunFolder
from sim.sweeps.statistics import NO_OUTAGE, SweepDesign, metrics_of, paired_table

Cells = list[list[str]]
"""The header, and then the rows."""

LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$", "–": "--"}
LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}


def estimate(mean: float, margin: float, sign: str = "") -> str:
    """Writes a mean and its margin, with as many digits as the margin warrants."""
    if math.isnan(mean):
        return ""
    if not margin > 1e-9 * abs(mean):
        return f"{mean:{sign}.4g}" if mean else "0"
    digits = max(0, 1 - math.floor(math.log10(margin)))
    return f"{mean:{sign}.2e} ± {margin:.0e}" if digits > 5 else f"{mean:{sign}.{digits}f} ± {margin:.{digits}f}"


def sweep_cells(result: RunFolder) -> tuple[Cells, str]:
    """Gives the cells of a sweep's table, and a sentence that says how to read it."""
    design = SweepDesign.of(result.summary["axes"])
    table = paired_table(result)
    headline, *others = metrics_of(result)
    if design.axes[design.across][0] == NO_OUTAGE:  # outages: the worst first
        table = table.sort_values(f"{headline}_difference", ascending=False, kind="stable")
    columns = {headline: headline, "difference": f"{headline}_difference"} | {name: name for name in others}
    cells = [[*design.axes, *columns]]
    for row in table.to_dict("records"):
        signs = {name: "+" if title == "difference" else "" for title, name in columns.items()}
        estimates = [estimate(row[name], row[f"{name}_margin"], sign) for name, sign in signs.items()]
        cells.append([*(row[key] for key in design.axes), *estimates])
    against = ", ".join(f"{key}={design.axes[key][0]}" for key in design.series or [design.across])
    episodes = table["n"].max()
    seeds = 1 if "seed" in design.axes else len(result.summary["axes"].get("seed", ()))
    intervals = f"95% intervals over the {seeds} seeds" if seeds > 1 else "95% intervals"
    means = f"Means of {episodes:,} episodes, with {intervals}." if episodes > 1 else "One episode each."
    return cells, f"{means} The difference is in {headline}, episode by episode, from {against}."


def markdown(cells: Cells, note: str) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*\[\]<>|&]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))

    header, *rows = ("| " + " | ".join(map(escaped, row)) + " |" for row in cells)
    return "\n".join([header, "|" + "---|" * len(cells[0]), *rows, "", escaped(note), ""])


def latex(cells: Cells, note: str) -> str:
    def escaped(text: str) -> str:
        return "".join(LATEX.get(c, "\\" + c if c in "&%$#_{}" else c) for c in " ".join(text.split()))

    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in cells)
    body = [r"\hline", header, r"\hline", *rows, r"\hline"]
    table = [rf"\begin{{tabular}}{{{'l' * len(cells[0])}}}", *body, r"\end{tabular}", rf"\caption{{{escaped(note)}}}"]
    return "\n".join([r"\begin{table}", r"\centering", *table, r"\end{table}", ""])
