"""Trains on several cores. Each replica runs the whole training on its share of the episodes, in a process of its own.

They add up their gradients before each move, so their weights stay the same.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection

import torch

from sim.columns import Table
from sim.engines.forks import start_copy
from sim.engines.job import part_of
from sim.errors import RunError, SimError


class Replicas:
    """Is one replica's view of all `count` of them. The first is the process that started the others."""

    def __init__(self) -> None:
        self.number = 0
        self.count = 1
        self.connections: list[Connection] = []  # the first has one to each other, and the others one to the first

    @contextmanager
    def started(self, count: int, train: Callable[[], None]) -> Iterator[None]:
        """Copies this process until there are `count`. The copies call `train`, and this one must do the like."""
        with ExitStack() as cleanup:
            if count > 1:
                cleanup.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(1)
            cleanup.callback(self.__init__)  # type: ignore[misc]
            self.count = count
            for number in range(1, count):
                start_copy(partial(self._serve, number, train), self.connections, cleanup)
            yield

    def share(self, episodes: range) -> range:
        """Gives this replica's part of the episodes."""
        return part_of(episodes, self.number, self.count)

    def summed(self, own: Table) -> Table:
        """Adds up the arrays of all replicas, name by name. Each must call this at the same point."""
        if self.number:
            self.connections[0].send(own)
            return self.connections[0].recv()
        total = dict(own)
        try:
            for theirs in [connection.recv() for connection in self.connections]:
                if isinstance(theirs, SimError):
                    raise theirs
                total |= {name: total.get(name, 0) + values for name, values in theirs.items()}
            for connection in self.connections:
                connection.send(total)
        except (EOFError, OSError):
            raise RunError("a process of this training died; the same command goes on from the checkpoint") from None
        return total

    def _serve(self, number: int, train: Callable[[], None], first: Connection) -> None:
        self.number = number
        self.connections = [first]
        with suppress(EOFError, OSError):  # the first has gone
            try:
                train()
            except SimError as error:
                first.send(error)
