from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import model_validator

from sim.links.model import Outage
from sim.links.models.chosen import Chosen
from sim.section import Count, refuse

if TYPE_CHECKING:
    import numpy as np

    from sim.draws import Rows


class Wake(Chosen, Outage):
    """Nodes sleep, repeating their last action, and wake for one step in `every`, each at a phase of its own.

    With `up_to`, each node draws its own period from `every` to `up_to`. With no nodes chosen, it is all of them.
    """

    every: Count = 1
    up_to: Count | None = None

    keeps_acting: ClassVar = True
    everyone_by_default: ClassVar = True

    @model_validator(mode="after")
    def _some_sleep(self) -> Self:
        if (self.up_to or self.every) < max(2, self.every):
            refuse("up_to" if self.up_to else "every", "must be at least 2, and 'up_to' at least 'every'")
        return self

    def down(self, rows: Rows, step: int, key: int) -> np.ndarray:
        if (id(self), "rhythm") not in rows.memo:
            _, length, phase = rows.uniform(key, 3).T  # the first column is the one that chooses
            period = self.every + (length * ((self.up_to or self.every) - self.every + 1)).astype(int)
            rows.memo[id(self), "rhythm"] = period, (phase * period).astype(int)
        period, phase = rows.memo[id(self), "rhythm"]
        return self.chosen(rows, key) & (step % period != phase)
