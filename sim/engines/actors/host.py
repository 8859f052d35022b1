"""What runs inside an actor of the `ray` engine."""

import gc
import pickle

import numpy as np
import torch

from sim.engines.blocks.block import hosted, rehearse
from sim.engines.blocks.wire import Keys, Wire
from sim.engines.bookmark import Bookmark
from sim.engines.chunk import Chunk
from sim.engines.job import Job


class Host:
    """Hosts one block of a job, or its plant."""

    def open(self, parcel: bytes, block: int, keys: Keys) -> str:
        """Take the driver's pickled job. Returns the address at which this actor listens."""
        import ray

        torch.set_num_threads(1)
        self.job: Job = pickle.loads(parcel)
        self.wire = Wire(block, self.job.blocks, keys, ray.util.get_node_ip_address() if keys.curve else "127.0.0.1")
        rehearse(self.job)
        gc.freeze()  # spares each collection a walk through all that torch and numba hold
        return self.wire.address

    def meet(self, addresses: list[str]) -> None:
        self.wire.addresses = addresses

    def begin(self, owner: np.ndarray, bookmark: Bookmark) -> None:
        self.chunks = hosted(self.job, owner, self.wire, bookmark)

    def advance(self) -> Chunk:
        return next(self.chunks)
