"""What runs inside an actor."""

import gc
import pickle

import numpy as np
import torch

from sim.engines.blocks.block import hosted, rehearse
from sim.engines.blocks.wire import Wire
from sim.engines.chunk import Chunk
from sim.engines.job import Job


class Host:
    """Hosts one block of a job, or its plant."""

    def open(self, parcel: bytes, block: int, key: bytes) -> str:
        """Take the driver's pickled job and owners. Returns the address at which this actor listens."""
        torch.set_num_threads(1)
        self.job: Job
        self.owner: np.ndarray
        self.job, self.owner = pickle.loads(parcel)
        self.wire = Wire(block, self.job.blocks, key)
        rehearse(self.job)
        gc.freeze()  # spares each collection a walk through all that torch and numba hold
        return self.wire.address

    def meet(self, addresses: list[str]) -> None:
        self.wire.addresses = addresses
        self.chunks = hosted(self.job, self.owner, self.wire)

    def advance(self) -> Chunk:
        return next(self.chunks)
