"""The sentences that answer what a sweep was made to find out."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd

from sim.intervals import Estimate
from sim.readers.notes import counted
from sim.reports.answers import NO_AGREEMENT, NO_LIMIT, worse_metrics
from sim.reports.keys import series_name, setting
from sim.reports.phrases import amount, compared, is_significant, listed, sentence
from sim.runs.reader import RunFolder
from sim.sweeps.statistics import SweepDesign, difference_between, estimate_in, metrics_of

NAMED_WINNERS = 3

Row = dict[Any, Any]
"""A combination's row of the paired table."""


class SweepAnswer:
    """Reads a sweep's paired `table` for its winner, the winner's lead, and the effect of the key that runs across."""

    def __init__(self, result: RunFolder, design: SweepDesign, table: pd.DataFrame) -> None:
        self.result = result
        self.design = design
        self.name, *self.other_metrics = metrics_of(result)
        self.metric = result.metric(self.name)
        self.rows: list[Row] = table.dropna(subset=self.name).to_dict("records")
        self.winners = [row for row in self.rows if row["best"]]
        centralized = result.results[result.results["run"].isin(result.summary.get("yardsticks", ()))]
        self.yardsticks = set(centralized[list(design.axes)].itertuples(index=False, name=None))

    def sentences(self) -> Iterator[str]:
        summary = self.result.summary
        if failed := summary["failed"]:
            yield f"{len(failed):,} of {counted(summary['combinations'], 'run')} FAILED, and the rest are shown."
        if not self.rows:
            yield f"No run gave a {self.metric.title}."
        elif self.design.is_of_outages:
            yield self._worst_outage()
        else:
            yield from self._findings()
        if checks := summary.get("agreement"):
            share = f"{checks['agreeing']:,} of {counted(checks['runs'], 'run')}"
            largest = f"no action differs by more than {checks['max_abs_error']:.2g}"
            yield f"The distributed and the centralized computation agree in {share}: {largest}."

    def gaps(self) -> Iterator[str]:
        """Names the usual questions that this sweep did not ask, each with the command that does."""
        if "agreement" not in self.result.summary:
            yield NO_AGREEMENT
        yield NO_LIMIT

    def _findings(self) -> Iterator[str]:
        contenders = self.winners or [row for row in self.rows if not self._is_yardstick(row)] or self.rows
        hardest = max(contenders, key=self._badness)
        if len(self.winners) > 1:
            yield self._wins()
        standing = self._contest(hardest) if self.winners else self._without_rivals(hardest)
        findings = [*standing, *self._trend(hardest)]
        yield from findings or [self._range()]

    def _wins(self) -> str:
        wins = Counter(map(self._rival, self.winners))
        (leader, most), *others = wins.most_common(NAMED_WINNERS)
        share = f"{most:,} of {len(self.winners):,} settings{self._sure_wins(leader)}"
        counts = [f"{name} in {won:,}{self._sure_wins(name)}" for name, won in others]
        return "; ".join([f"{leader} has the best {self.metric.title} in {share}", *counts]) + "."

    def _sure_wins(self, name: str) -> str:
        """Says how many of a rival's leads are significant, unless there were too few episodes for any interval."""
        leads = [estimate_in(row, "lead") for row in self.winners if self._rival(row) == name]
        if all(math.isnan(lead.margin) for lead in leads):
            return ""
        return f", with a significant lead in {sum(map(is_significant, leads)) or 'none'}"

    def _contest(self, best: Row) -> Iterator[str]:
        """Compares the best of some rivals with the next best, with any expert, and in the other metrics."""
        entrants = self._varying(best, self.design.rivals)
        second = min((row for row in entrants if row is not best and not self._is_yardstick(row)), key=self._badness)
        comparisons = [self._against(best, second, f"the next best, {self._rival(second)}, with {self._value(second)}")]
        if expert := self._against_expert(best):
            comparisons.append(expert)
        place = self._place(best, self.design.rivals)
        if len(self.winners) > 1:
            verdict = f"In the hardest setting, {place}, the best is {self._rival(best)} with {self._value(best)}"
        else:
            verdict = f"{self._rival(best)} has the best {self.metric.title}, {self._value(best)}"
        yield f"{verdict}: {', and '.join(comparisons)}."
        differences = {name: self._difference(best, second, name) for name in self.other_metrics}
        yield from worse_metrics(self.result, differences, self._rival(second))

    def _without_rivals(self, row: Row) -> Iterator[str]:
        """Compares a combination that has no rival with the expert, if the sweep has one."""
        if expert := self._against_expert(row):
            place = self._place(row, self.design.rivals)
            verdict = f"the {self.metric.title} of {self._rival(row)} is {self._value(row)}, {expert}."
            yield f"At {place}, {verdict}" if place else sentence(verdict)

    def _trend(self, row: Row) -> Iterator[str]:
        """Says how this combination's series changes from one end of the axis to the other, if amounts run across."""
        across = self.design.across
        along = self._varying(row, [across])
        if not self.design.numeric or across == "seed" or len(along) < 2:
            return
        first, *_, last = sorted(along, key=lambda other: float(other[across]))
        summary = self.result.summary
        others = series_name({key: last[key] for key in (*self.design.series, *self.design.panels)}, summary)
        whose = f" for {others}" if others else ""
        change = self._against(last, first, f"{self._value(first)} at {first[across]}")
        end = setting(across, last[across], summary)
        yield f"At {end}, the {self.metric.title}{whose} is {self._value(last)}, {change}."

    def _range(self) -> str:
        best, worst = min(self.rows, key=self._badness), max(self.rows, key=self._badness)
        if best is worst:
            return f"The {self.metric.title} is {self._value(best)}."
        ends = [f"{self._value(row)} at {self._place(row, [])}" for row in (best, worst)]
        return f"The {self.metric.title} runs from {ends[0]} to {ends[1]}."

    def _worst_outage(self) -> str:
        across = self.design.across
        labels = self.design.axes[across]
        worst = max(self.rows, key=lambda row: (row[across] != labels[0], self._badness(row)))
        intact = next((row for row in self._varying(worst, [across]) if row[across] == labels[0]), None)
        effect = "" if intact is None else f", {self._against(worst, intact, f'{self._value(intact)} with none')}"
        outages = f"Of {counted(len(labels) - 1, 'single outage')}, the worst has {self._place(worst, [])}"
        return f"{outages}: the {self.metric.title} is then {self._value(worst)}{effect}."

    def _varying(self, row: Row, keys: list[str]) -> list[Row]:
        """Gives the combinations that differ from this one in no other keys than these."""
        fixed = [key for key in self.design.axes if key not in keys]
        return [other for other in self.rows if all(other[key] == row[key] for key in fixed)]

    def _against(self, row: Row, other: Row, wording: str) -> str:
        return compared(self._difference(row, other, self.name), self.metric, wording)

    def _against_expert(self, row: Row) -> str | None:
        """Compares a combination with a centralized controller in the same setting, if the sweep has one."""
        experts = [other for other in self._varying(row, self.design.rivals) if self._is_yardstick(other)]
        if not experts or self._is_yardstick(row):
            return None
        return self._against(row, experts[0], f"the expert's {self._value(experts[0])}")

    def _difference(self, row: Row, other: Row, name: str) -> Estimate:
        return difference_between(self.result, self.design, row, other, name)

    def _is_yardstick(self, row: Row) -> bool:
        return tuple(row[key] for key in self.design.axes) in self.yardsticks

    def _badness(self, row: Row) -> float:
        return self.metric.sign * row[self.name]

    def _value(self, row: Row) -> str:
        return amount(row[self.name], self.metric)

    def _rival(self, row: Row) -> str:
        return series_name({key: row[key] for key in self.design.rivals}, self.result.summary)

    def _place(self, row: Row, without: list[str]) -> str:
        keys = [key for key, labels in self.design.axes.items() if key not in without and len(labels) > 1]
        return listed(setting(key, row[key], self.result.summary) for key in keys)
