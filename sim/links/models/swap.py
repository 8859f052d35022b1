from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import PrivateAttr

from sim.links.model import Topology
from sim.readers.graph_spec import GraphSpec

if TYPE_CHECKING:
    import numpy as np
    from scipy import sparse

    from sim.links.site import Site


class Swap(Topology):
    """The nodes run on an estimate of a fixed graph, matched by label. The shift keeps its nominal scale.

    The estimate may use only the links that exist, unless `new_links` says that any two nodes can be joined.
    """

    graph: GraphSpec
    new_links: bool = False
    _estimate: sparse.csr_array = PrivateAttr()

    def prepare(self, site: Site) -> None:
        self._estimate = site.read_matrix(self.graph)
        site.require_degrees(self._estimate)
        if not self.new_links:
            site.require_links(self._estimate, "; set new_links: true if the nodes can open such links")

    def reshape(self, matrix: sparse.csr_array, random: np.random.Generator) -> sparse.csr_array:
        return self._estimate

    def opens(self) -> sparse.csr_array:
        return self._estimate
