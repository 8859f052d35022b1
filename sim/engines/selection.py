"""Which rows of which steps a run keeps."""

from dataclasses import dataclass

import numpy as np

from sim.draws import Rows


@dataclass(frozen=True, eq=False)
class Selection:
    """`episodes` and `nodes` hold numbers; None means all."""

    steps: range
    episodes: np.ndarray | None = None
    nodes: np.ndarray | None = None

    def covers(self, episode: np.ndarray, node: np.ndarray) -> np.ndarray:
        mask = np.ones(len(node), bool)
        for chosen, column in ((self.episodes, episode), (self.nodes, node)):
            if chosen is not None:
                mask &= np.isin(column, chosen)
        return mask

    def among(self, rows: Rows) -> np.ndarray:
        """The numbers of the chosen rows."""
        if self not in rows.memo:
            rows.memo[self] = np.flatnonzero(self.covers(rows.episode, rows.node))
        return rows.memo[self]


NOTHING = Selection(range(0))
