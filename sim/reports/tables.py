"""A sweep's table as text: cells, Markdown and LaTeX."""

import math
import re

from sim.intervals import Estimate
from sim.runs.reader import RunFolder
from sim.sweeps.statistics import design_of, estimate_in, metrics_of, paired_table

Cells = list[list[str]]
"""The header, and then the rows."""

BEST = "best, by"
LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$", "–": "--"}
LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}


def written(estimate: Estimate, sign: str = "") -> str:
    """Writes a mean and its interval, with as many digits as the interval warrants."""
    mean, margin = estimate.mean, estimate.margin
    if math.isnan(mean):
        return ""
    if not margin > 1e-9 * abs(mean):
        return f"{mean:{sign}.4g}" if mean else "0"
    digits = max(0, 1 - math.floor(math.log10(margin)))
    if not estimate.is_symmetric:
        return f"{mean:{sign}.{digits}f} ({estimate.low:.{digits}f} to {estimate.high:.{digits}f})"
    return f"{mean:{sign}.2e} ± {margin:.0e}" if digits > 5 else f"{mean:{sign}.{digits}f} ± {margin:.{digits}f}"


def sweep_cells(result: RunFolder) -> tuple[Cells, str]:
    """Gives the cells of a sweep's table, and some sentences that say how to read it."""
    design = design_of(result)
    table = paired_table(result, design)
    headline, *others = metrics_of(result)
    if design.is_of_outages:  # the worst first
        table = table.sort_values(f"{headline}_difference", ascending=False, kind="stable")
    has_best = bool(table["best"].any())
    cells = [[*design.axes, headline, "difference", *([BEST] if has_best else []), *others]]
    for row in table.to_dict("records"):
        first = [written(estimate_in(row, headline)), written(estimate_in(row, f"{headline}_difference"), "+")]
        if has_best:
            first.append(f"{written(estimate_in(row, 'lead'))} over {row['next']}" if row["best"] else "")
        cells.append(
            [*(row[key] for key in design.axes), *first, *(written(estimate_in(row, name)) for name in others)]
        )
    against = ", ".join(f"{key}={label}" for key, label in design.against.items())
    episodes = table["n"].max()
    seeds = 1 if "seed" in design.axes else len(result.summary["axes"].get("seed", ()))
    intervals = f"95% intervals over the {seeds} seeds" if seeds > 1 else "95% intervals"
    note = [f"Means of {episodes:,} episodes, with {intervals}." if episodes > 1 else "One episode each."]
    note.append(f"The difference is in {headline}, episode by episode, from {against}.")
    if has_best:
        note.append("The best has its paired lead over the next.")
    if has_best and result.summary.get("yardsticks"):
        note.append("A centralized controller does not compete.")
    return cells, " ".join(note)


def markdown(cells: Cells, note: str) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*\[\]<>|&$~]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))

    header, *rows = ("| " + " | ".join(map(escaped, row)) + " |" for row in cells)
    return "\n".join([header, "|" + "---|" * len(cells[0]), *rows, "", escaped(note), ""])


def latex(cells: Cells, note: str) -> str:
    def escaped(text: str) -> str:
        return "".join(LATEX.get(c, "\\" + c if c in "&%$#_{}" else c) for c in " ".join(text.split()))

    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in cells)
    body = [r"\hline", header, r"\hline", *rows, r"\hline"]
    table = [rf"\begin{{tabular}}{{{'l' * len(cells[0])}}}", *body, r"\end{tabular}", rf"\caption{{{escaped(note)}}}"]
    return "\n".join([r"\begin{table}", r"\centering", *table, r"\end{table}", ""])
