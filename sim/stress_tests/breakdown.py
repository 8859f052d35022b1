"""Finds the value of a key at which the share of episodes that meet the requirement falls below a level."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from sim.errors import InputError
from sim.intervals import TAIL, Estimate, of_share
from sim.scenario.loading import load, value_at
from sim.scenario.studies import BreakdownSpec, StressSpec
from sim.trials.runner import TrialRunner
from sim.trials.trial import DEVIATION, Trial

GRID = 9
HALVINGS = 4
WIDE = 100  # a positive range whose ends are so many times apart is searched in the logarithm


class BreakdownSearch:
    """Tries a grid over the range, and then halves the gaps in which the share, or an end of its interval, crosses.

    `shares` gives the share that passes at each of some values. The true one is taken to only rise or only fall.
    """

    def __init__(
        self, ends: tuple[float, float], level: float, is_whole: bool, shares: Callable[[list[Any]], list[Estimate]]
    ) -> None:
        self.ends = ends
        self.level = level
        self.is_whole = is_whole
        self.is_wide = ends[0] > 0 and ends[1] >= WIDE * ends[0]
        self.shares = shares
        self.known: dict[float, Estimate] = {}
        self.rises = True  # whether it breaks as the value rises, or as it falls

    def answer(self) -> dict[str, Any]:
        """Gives the `outcome`, which is `holds`, `fails` or `breaks`, and whether the intervals make that `sure`.

        If it breaks, that is `above` or `below` the `value`. Its `interval` reaches from the last value at which the
        share is surely at the level to the first at which it surely is not, or else to the end of the range.
        """
        spaced = np.geomspace if self.is_wide else np.linspace
        self._try(list(spaced(*self.ends, GRID)))
        answer = {"value": None, "interval": None, "side": None}
        shares = [self.known[value] for value in sorted(self.known)]
        passes = [share.mean >= self.level for share in shares]
        if all(passes):
            return answer | {"outcome": "holds", "sure": all(share.low >= self.level for share in shares)}
        if not any(passes):
            return answer | {"outcome": "fails", "sure": all(share.high < self.level for share in shares)}
        self.rises = passes[0] or not passes[-1]
        for _ in range(HALVINGS):
            self._try([self._middle(*gap) for gap in self._gaps() if gap is not None])
        low_gap, mean_gap, high_gap = self._gaps()
        good_end, bad_end = self.ends if self.rises else self.ends[::-1]
        if mean_gap is None:
            value = good_end
        elif self.is_whole:
            value = mean_gap[1]
        else:
            value = self._middle(*mean_gap)
        surely_holds = good_end if low_gap is None else low_gap[0]
        surely_fails = bad_end if high_gap is None else high_gap[1]
        return {
            "value": value,
            "interval": sorted([surely_holds, surely_fails]),
            "side": "above" if self.rises else "below",
            "outcome": "breaks",
            "sure": low_gap is not None and high_gap is not None,
        }

    def table(self) -> pd.DataFrame:
        """Gives a row for each value that was tried, with the share that passed and its interval."""
        table = pd.DataFrame(self.known.values(), pd.Index(self.known, name="value"))
        return table.rename(columns={"mean": "share"}).sort_index()

    def _gaps(self) -> list[tuple[float, float] | None]:
        """Gives the two values between which the interval's low end first falls below the level, or None.

        The same follows for the share itself, and for the interval's high end.
        """
        values = sorted(self.known, reverse=not self.rises)
        gaps: list[tuple[float, float] | None] = []
        for part in ("low", "mean", "high"):
            holds = [getattr(self.known[value], part) >= self.level for value in values]
            crossings = (place for place in range(1, len(values)) if holds[place - 1] and not holds[place])
            place = next(crossings, None) if holds[0] or part != "low" else None
            gaps.append(None if place is None else (values[place - 1], values[place]))
        return gaps

    def _middle(self, first: float, second: float) -> float:
        return math.sqrt(first * second) if self.is_wide else (first + second) / 2

    def _try(self, values: list[float]) -> None:
        rounded = (round(value) if self.is_whole else float(f"{value:.12g}") for value in values)
        new = [value for value in dict.fromkeys(rounded) if value not in self.known]
        self.known |= zip(new, self.shares(new), strict=True)


class BreakdownStudy:
    """Asks the question of a `breakdown` section. A run that fails counts as one in which no episode passes."""

    def __init__(self, stress: StressSpec, spec: BreakdownSpec, runner: TrialRunner) -> None:
        """Raises InputError unless the key is a number that can take both ends of the range."""
        self.stress = stress
        self.spec = spec
        self.runner = runner
        enough = math.ceil(2 * math.log(TAIL) / math.log(spec.level))  # twice as many as could just show the level
        self.episodes = range(spec.episodes or max(runner.scenario.episodes, enough))
        ends = [int(end) if end.is_integer() else end for end in spec.between]
        found = [value_at(load(runner.scenario, {spec.key: end}), spec.key) for end in ends]
        if not all(isinstance(value, int | float) and not isinstance(value, bool) for value in found):
            raise InputError(f"'{spec.key}' is no number")
        if spec.key in ("seed", "episodes"):
            raise InputError(f"'{spec.key}' only chooses the episodes, and cannot break anything")
        for end in ends:
            runner.executor.job_with({spec.key: end})  # refuses an end at which the scenario cannot be built
        self.search = BreakdownSearch(spec.between, spec.level, is_whole=isinstance(found[0], int), shares=self._shares)

    @property
    def needs(self) -> tuple[int, int]:
        """The most trials that it takes, and their episodes together."""
        trials = GRID + 3 * HALVINGS
        return trials, trials * len(self.episodes)

    def answer(self) -> dict[str, Any]:
        asked = {"key": self.spec.key, "between": list(self.spec.between), "level": self.spec.level}
        return asked | {"episodes": len(self.episodes)} | self.search.answer()

    def _shares(self, values: list[float]) -> list[Estimate]:
        trials = [Trial(self.episodes, {self.spec.key: value}, DEVIATION in self.stress.require) for value in values]
        none = np.zeros(len(self.episodes))
        return [of_share(none if one is None else self.stress.is_met(one)) for one in self.runner.run(trials)]
