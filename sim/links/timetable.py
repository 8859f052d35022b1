"""A trace, arranged to say how well each link delivers at a given time."""

import numpy as np
from scipy import sparse

from sim.readers.traces import LinkTrace


class Timetable:
    """`links` has an entry for each link of the trace, at [receiver, sender] by the world's node `numbers`."""

    def __init__(self, trace: LinkTrace, numbers: np.ndarray, nodes: int) -> None:
        codes, link = np.unique(numbers[trace.receiver] * nodes + numbers[trace.sender], return_inverse=True)
        self.links = sparse.csr_array((np.ones(len(codes)), np.divmod(codes, nodes)), shape=(nodes, nodes))
        self.times, moment = np.unique(trace.time, return_inverse=True)
        order = np.lexsort((moment, link))
        self.keys, self.delivery = (link * len(self.times) + moment)[order], trace.delivery[order]
        self.bases = np.arange(len(codes)) * len(self.times)
        self.firsts = np.searchsorted(self.keys, self.bases)
        self.last: tuple[int, np.ndarray] = (-2, self.delivery)

    def at(self, time: float) -> np.ndarray:
        """Each link's latest delivery, in the order of `links.data`. Before a link's first row, that row holds."""
        moment = int(np.searchsorted(self.times, time, side="right")) - 1
        last = self.last  # blocks on other threads may be at another moment
        if moment != last[0]:
            rows = np.searchsorted(self.keys, self.bases + moment, side="right") - 1
            self.last = last = (moment, self.delivery[np.maximum(rows, self.firsts)])
        return last[1]
