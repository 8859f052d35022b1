from __future__ import annotations

from typing import TYPE_CHECKING

from sim.links.model import Outage
from sim.links.models.chosen import Chosen

if TYPE_CHECKING:
    import numpy as np

    from sim.draws import Rows


class Crash(Chosen, Outage):
    """Nodes stop: they neither send, hear nor act. At `until` they rejoin, with the memory that they had."""

    def down(self, rows: Rows, step: int, key: int) -> np.ndarray:
        return self.chosen(rows, key)
