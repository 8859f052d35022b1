"""Workers in copies of this process, for shards of episodes.

Threads must take turns at the interpreter, and that is a third of a small step. A copy has an interpreter of its own.
It starts in milliseconds, and has the job without its being pickled.
"""

import gc
import multiprocessing
import pickle
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any, cast

from sim.engines.job import Job
from sim.engines.workers import Worker, WorkerDiedError, WorkerPool, warm_up
from sim.errors import RunError, SimError, is_user_code
from sim.simulator.transport import Transport


def can_fork(job: Job) -> bool:
    """Says whether the job is sure to work in a copy of this process.

    Only Linux copies a process safely, and a daemon may have no children. The user's own code may rely on threads, on
    a GPU or on the terminal, none of which a copy has.
    """
    layers = [module for module in job.program.modules() if not type(module).__module__.startswith("torch.")]
    has_own_code = any(map(is_user_code, [job.world, *layers, *job.faults.models]))
    return sys.platform == "linux" and not multiprocessing.current_process().daemon and not has_own_code


def start_copy(serve: Callable[[Connection], None], connections: list[Connection], cleanup: ExitStack) -> None:
    """Starts a copy of this process that calls `serve` with its end of a connection. Ours is added to `connections`.

    The copy is killed when `cleanup` closes. If this process dies, the copy finds its connection closed.
    """
    ours, theirs = multiprocessing.Pipe()
    connections.append(cleanup.enter_context(ours))

    def in_the_copy() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the original gets it too, and ends the run
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        gc.freeze()  # a collection would touch every object, and so make the system copy every page
        for connection in connections:
            connection.close()
        serve(theirs)

    process = multiprocessing.get_context("fork").Process(target=in_the_copy)
    with theirs, warnings.catch_warnings():
        # Python warns if there are other threads, whose locks a copy would find taken. Our own code needs none.
        warnings.simplefilter("ignore", DeprecationWarning)
        process.start()
    cleanup.callback(process.join)
    cleanup.callback(process.kill)


class ForkPool(WorkerPool):
    """Gives each shard a copy of this process."""

    def __init__(self, job: Job, cleanup: ExitStack) -> None:
        super().__init__(job)
        self.connections: list[Connection] = []
        for number in self.numbers:
            start_copy(partial(self._serve, number), self.connections, cleanup)
        self.results(list(self.numbers))  # each reports once that it is ready

    def call(self, number: int, method: str, *arguments: Any) -> int:
        with suppress(OSError):  # `results` will find that it has died
            self.connections[number].send((method, arguments))
        return number

    def results(self, calls: list[int]) -> list[Any]:
        results: dict[int, Any] = {}
        while waiting := [self.connections[number] for number in calls if number not in results]:
            connection = cast(Connection, wait(waiting)[0])
            number = self.connections.index(connection)
            try:
                results[number] = pickle.loads(connection.recv_bytes())
            except (EOFError, OSError):
                raise WorkerDiedError(f"worker {number} died") from None
            if isinstance(results[number], SimError):
                raise results[number]
        return [results[number] for number in calls]

    def _serve(self, number: int, driver: Connection) -> None:
        """Runs in the copy, and answers the driver's calls until that has gone."""
        worker = Worker()
        worker.job = self.job
        worker.transport = Transport(number, self.job.workers)
        answer = _answer(warm_up, self.job)
        with suppress(EOFError, OSError):
            while True:
                driver.send_bytes(answer)
                method, arguments = driver.recv()
                answer = _answer(getattr(worker, method), *arguments)


def _answer(function: Callable[..., Any], *arguments: Any) -> bytes:
    """Gives the bytes of a call's result, or of its error. A connection's own pickler would share tensors as files."""
    try:
        return pickle.dumps(function(*arguments))
    except SimError as error:
        return pickle.dumps(error)
    except Exception:
        return pickle.dumps(RunError(f"a worker failed: {traceback.format_exc()}"))
