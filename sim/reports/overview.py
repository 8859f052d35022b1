"""All that a result says in words and tables. The terminal, the page and a notebook each show this same overview."""

from dataclasses import dataclass, field
from itertools import chain

import pandas as pd

from sim.reports.answers import difference_from, run_answer, run_gaps
from sim.reports.headlines import headlines
from sim.reports.keys import series_name, title_of
from sim.reports.phrases import amount, interval, meaning, written
from sim.reports.sweep_answer import SweepAnswer
from sim.reports.tables import ARROWS_NOTE, TextTable, heading
from sim.reports.terms import terms_in
from sim.runs.reader import RunFolder
from sim.sweeps.statistics import SweepDesign, design_of, estimate_in, mean_of, metrics_of, paired_table
from sim.worlds.descriptions import Metric, with_unit

REFERENCES = ("untuned", "expert")


@dataclass(frozen=True)
class Overview:
    """Holds a result's `answer` in sentences, and what backs it up.

    gaps      the usual questions that the command did not ask, each with the way to ask it
    details   further facts, each as a label and a text
    meanings  a line on each metric that the table does not explain itself
    """

    answer: list[str]
    gaps: list[str]
    table: TextTable
    details: list[tuple[str, str]] = field(default_factory=list)
    meanings: dict[str, str] = field(default_factory=dict)

    @property
    def not_computed(self) -> str:
        return f"Not computed here: {'; '.join(self.gaps)}." if self.gaps else ""

    @property
    def glossary(self) -> list[tuple[str, str]]:
        """Explains the metrics, and each term that the overview uses."""
        text = " ".join(chain(self.answer, *self.table.cells, *self.details))
        return [*self.meanings.items(), *terms_in(text).items()]


def overview_of(result: RunFolder) -> Overview:
    summary = result.summary
    if summary["command"] == "sweep":
        return _of_sweep(result)
    if summary["command"] == "report":
        return _of_side_by_side(result)
    return Overview(list(run_answer(result)), list(run_gaps(summary)), _metrics_table(result), list(headlines(summary)))


def _of_sweep(result: RunFolder) -> Overview:
    design = design_of(result)
    paired = paired_table(result, design)
    answer = SweepAnswer(result, design, paired)
    return Overview(
        answer=list(answer.sentences()),
        gaps=list(answer.gaps()),
        table=_sweep_table(result, design, paired),
        details=list(headlines(result.summary)),
        meanings={result.metric(name).title: meaning(name, result.describe(name)) for name in metrics_of(result)},
    )


def _of_side_by_side(result: RunFolder) -> Overview:
    """Reads the overview that a comparison of runs keeps in its summary, since it holds none of their episodes."""
    saved = result.summary.get("overview")
    if saved is None:  # a folder of the first release
        return Overview([f"A comparison of {result.summary['name']}."], [], TextTable([[]], "See table.md."))
    return Overview(**(saved | {"table": TextTable(**saved["table"])}))


def _metrics_table(result: RunFolder) -> TextTable:
    """Gives a row for each metric of a single run, beside the same metric of each reference that was run."""
    names = list(result.metrics)
    columns = {
        "metric": [result.metric(name).title for name in names],
        "mean": [_with_unit(result.metrics[name], result.metric(name)) for name in names],
        "95% interval": [interval(mean_of(result, name, result.episodes[name])) for name in names],
    }
    for reference in (one for one in REFERENCES if one != result.summary["controller"]):
        other = result.reference(reference)
        if other is not None:
            columns[reference] = [f"{other[name].mean():.4g}" for name in names]
            differences = [written(difference_from(result, other, name), "+") for name in names]
            columns[f"difference from {reference}"] = differences
        elif reference in result.summary:  # an older folder has only the expert's means
            columns[reference] = [f"{result.summary[reference][name]:.4g}" for name in names]
    filled = [[title, *texts] for title, texts in columns.items() if any(texts)]
    cells = [list(row) for row in zip(*filled, strict=True)]
    remarks = [meaning(name, result.describe(name)) for name in names]
    episodes = result.summary["episodes"]
    note = f"Means of {episodes:,} episodes." if episodes > 1 else "One episode, which gives no interval."
    return TextTable(cells, note, remarks=remarks)


def _with_unit(mean: float, metric: Metric) -> str:
    """Writes a mean as in "4.2 s", or as in "0.1 (share of episodes)"."""
    return with_unit(f"{mean:.4g}", metric.unit) if metric.is_share else amount(mean, metric)


def _sweep_table(result: RunFolder, design: SweepDesign, paired: pd.DataFrame) -> TextTable:
    """Gives a row for each combination of a sweep, with the headline metric first."""
    headline, *others = metrics_of(result)
    if design.is_of_outages:  # the worst first
        is_ascending = result.metric(headline).sign < 0
        paired = paired.sort_values(f"{headline}_difference", ascending=is_ascending, kind="stable")
    has_best = bool(paired["best"].any())
    keys = [title_of(key, result.summary).label for key in design.axes]
    main = [heading(result.metric(headline)), "difference", *(["best, by"] if has_best else [])]
    cells = [[*keys, *main, *(heading(result.metric(name)) for name in others)]]
    for row in paired.to_dict("records"):
        texts = [row[key] for key in design.axes]
        texts += [written(estimate_in(row, headline)), written(estimate_in(row, f"{headline}_difference"), "+")]
        if has_best:
            texts.append(f"{written(estimate_in(row, 'lead'))} over {row['next']}" if row["best"] else "")
        cells.append(texts + [written(estimate_in(row, name)) for name in others])
    columns = list(range(len(keys), len(keys) + len(main)))
    return TextTable(cells, _sweep_note(result, design, paired), len(keys), columns)


def _sweep_note(result: RunFolder, design: SweepDesign, paired: pd.DataFrame) -> str:
    against = series_name(design.against, result.summary)
    episodes = paired["n"].max()
    seeds = 1 if "seed" in design.axes else len(result.summary["axes"].get("seed", ()))
    intervals = f"95% intervals over the {seeds} seeds" if seeds > 1 else "95% intervals"
    note = [f"Means of {episodes:,} episodes, with {intervals}." if episodes > 1 else "One episode each.", ARROWS_NOTE]
    headline = result.metric(metrics_of(result)[0])
    note.append(f"The difference is in {headline.title}, episode by episode, from {against}.")
    if paired["best"].any():
        note.append("The best has its paired lead over the next.")
        if result.summary.get("yardsticks"):
            note.append("A centralized controller does not compete.")
    return " ".join(note)
