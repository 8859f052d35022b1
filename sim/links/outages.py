"""The link models that take nodes down."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from pydantic import PrivateAttr, model_validator

from sim.links.model import LinkModel, Outage
from sim.section import Count, Label, Probability, refuse

if TYPE_CHECKING:
    from sim.draws import Rows
    from sim.links.context import Context


class OnSomeNodes(LinkModel):
    """Acts on the `nodes` with these labels, or on a `fraction` of all nodes, which is drawn anew for each episode."""

    nodes: list[Label] | None = None
    fraction: Probability | None = None
    all_by_default: ClassVar[bool] = False
    _numbers: np.ndarray = PrivateAttr()
    _total: int = PrivateAttr()

    @model_validator(mode="after")
    def _one_way_to_choose(self) -> Self:
        given = (self.nodes is not None) + (self.fraction is not None)
        if given > 1 or not (given or self.all_by_default):
            refuse("nodes", "give either 'nodes' or 'fraction'")
        return self

    def prepare(self, context: Context) -> None:
        self._total = context.world.nodes
        if self.nodes is not None:
            self._numbers = context.world.find(self.nodes)

    def chosen(self, rows: Rows, key: int) -> np.ndarray:
        """Says whether the model acts on each of the rows."""
        if (id(self), key) not in rows.memo:
            if self.nodes is not None:
                rows.memo[id(self), key] = np.isin(rows.node, self._numbers)
            else:
                count = self._total if self.fraction is None else round(self.fraction * self._total)
                rows.memo[id(self), key] = rows.sample(key, count, self._total)
        return rows.memo[id(self), key]


class Crash(OnSomeNodes, Outage):
    """Nodes stop: they neither send, hear nor act. At `until` they rejoin, with the memory that they had."""

    def down(self, rows: Rows, step: int, key: int) -> np.ndarray:
        return self.chosen(rows, key)


class Wake(OnSomeNodes, Outage):
    """Nodes sleep, repeating their last action, and wake for one step in `every`, each at a phase of its own.

    With `up_to`, each node draws its own period from `every` to `up_to`. If no nodes are chosen, all of them sleep.
    """

    every: Count = 1
    up_to: Count | None = None

    keeps_acting: ClassVar = True
    all_by_default: ClassVar = True

    @model_validator(mode="after")
    def _some_sleep(self) -> Self:
        if (self.up_to or self.every) < max(2, self.every):
            refuse("up_to" if self.up_to else "every", "must be at least 2, and 'up_to' at least 'every'")
        return self

    def down(self, rows: Rows, step: int, key: int) -> np.ndarray:
        if (id(self), key, "period") not in rows.memo:
            _, length, phase = rows.uniform(key, 3).T  # the first column is the one that chooses the nodes
            period = self.every + (length * ((self.up_to or self.every) - self.every + 1)).astype(int)
            rows.memo[id(self), key, "period"] = period, (phase * period).astype(int)
        period, phase = rows.memo[id(self), key, "period"]
        return self.chosen(rows, key) & (step % period != phase)
