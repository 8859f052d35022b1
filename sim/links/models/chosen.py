"""For the models that act on some of the nodes."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import PrivateAttr, model_validator

from sim.links.model import LinkModel
from sim.section import Label, Probability, refuse

if TYPE_CHECKING:
    import numpy as np

    from sim.draws import Rows
    from sim.links.site import Site


class Chosen(LinkModel):
    """Either the `nodes` with these labels, or a `fraction` of all nodes, drawn anew for each episode."""

    nodes: list[Label] | None = None
    fraction: Probability | None = None
    everyone_by_default: ClassVar[bool] = False
    _numbers: np.ndarray = PrivateAttr()
    _total: int = PrivateAttr()

    @model_validator(mode="after")
    def _one_way_to_choose(self) -> Self:
        given = (self.nodes is not None) + (self.fraction is not None)
        if given > 1 or not (given or self.everyone_by_default):
            refuse("nodes", "give either 'nodes' or 'fraction'")
        return self

    def prepare(self, site: Site) -> None:
        self._total = site.world.nodes
        if self.nodes is not None:
            self._numbers = site.world.find(self.nodes)

    def chosen(self, rows: Rows, key: int) -> np.ndarray:
        """[rows]"""
        import numpy as np

        if id(self) not in rows.memo:
            if self.nodes is not None:
                rows.memo[id(self)] = np.isin(rows.node, self._numbers)
            else:
                count = self._total if self.fraction is None else round(self.fraction * self._total)
                rows.memo[id(self)] = rows.sample(key, count, self._total)
        return rows.memo[id(self)]
