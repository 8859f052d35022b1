"""A table of results as text, and how it is written in Markdown and LaTeX."""

import re
from dataclasses import dataclass, field

from sim.worlds.descriptions import Metric

Cells = list[list[str]]
"""The header, and then the rows."""

ARROWS = {"lower": " ↓", "higher": " ↑", "neither": ""}
ARROWS_NOTE = "An arrow points the better way."
PART_WIDTH = 95  # the characters that fit across a page
COLUMN_GAP = 2
LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$", "–": "--"}
LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
LATEX |= {"↓": r"$\downarrow$", "↑": r"$\uparrow$", "²": "$^2$", "·": r"$\cdot$", "ε": r"$\varepsilon$"}


@dataclass(frozen=True)
class TextTable:
    """Holds a table whose cells are already written out, and a `note` on how to read it.

    keys     how many columns, from the left, name a row
    main     the other columns that a reader needs first; by default all
    remarks  a line under each row, if the rows need any
    """

    cells: Cells
    note: str
    keys: int = 1
    main: list[int] | None = None
    remarks: list[str] = field(default_factory=list)

    def parts(self) -> list[Cells]:
        """Splits it into narrower tables, which each repeat the keys. The first has the main columns."""
        values = list(range(self.keys, len(self.cells[0])))
        main = values if self.main is None else self.main
        groups: list[list[int]] = []
        for column in (column for column in values if column not in main):
            if groups and needed_width(self._part([*groups[-1], column])) <= PART_WIDTH:
                groups[-1].append(column)
            else:
                groups.append([column])
        return [self._part(group) for group in (main, *groups)]

    def markdown(self) -> str:
        def escaped(text: str) -> str:
            return re.sub(r"([\\`*\[\]<>|&$~]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))

        header, *rows = ("| " + " | ".join(map(escaped, row)) + " |" for row in self.cells)
        return "\n".join([header, "|" + "---|" * len(self.cells[0]), *rows, "", escaped(self.note), ""])

    def latex(self) -> str:
        def escaped(text: str) -> str:
            return "".join(LATEX.get(c, "\\" + c if c in "&%$#_{}" else c) for c in " ".join(text.split()))

        header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in self.cells)
        body = [r"\hline", header, r"\hline", *rows, r"\hline"]
        tabular = [rf"\begin{{tabular}}{{{'l' * len(self.cells[0])}}}", *body, r"\end{tabular}"]
        caption = rf"\caption{{{escaped(self.note)}}}"
        return "\n".join([r"\begin{table}", r"\centering", *tabular, caption, r"\end{table}", ""])

    def _part(self, columns: list[int]) -> Cells:
        return [row[: self.keys] + [row[column] for column in columns] for row in self.cells]


def column_widths(cells: Cells) -> list[int]:
    """Gives the characters that each column needs across, if only its heading may wrap."""
    return [max(map(len, [*title.split(), *body, " "])) for title, *body in zip(*cells, strict=True)]


def needed_width(cells: Cells) -> int:
    return sum(width + COLUMN_GAP for width in column_widths(cells))


def heading(metric: Metric) -> str:
    """Heads a metric's column with its name, its unit and an arrow that points the better way."""
    return metric.label + ARROWS[metric.better]
