"""Runs a job from a second process, for when this one is connected to another Ray. A process can join only one.

The job goes to the second process on its standard input. On its standard output come back None once the actors have
started, then each chunk, and at last None again. An error may come in place of any of these.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import IO

from sim import own_modules
from sim.engines.actors.spawning import import_path, pickled
from sim.engines.checkpoint import Checkpoint
from sim.engines.chunks import Chunk
from sim.engines.job import Job
from sim.errors import RunError, SimError

PROGRAM = f"import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); import {__name__} as driver; driver.main()"


@contextmanager
def in_second_driver(
    engine: Callable[[Job, Checkpoint], AbstractContextManager[Generator[Chunk]]], job: Job, checkpoint: Checkpoint
) -> Iterator[Generator[Chunk]]:
    """Enters the engine in a process of its own, and gives the chunks that it sends from there."""
    request = (
        pickle.dumps(import_path()) + pickle.dumps(own_modules.pack_sources()) + pickled((engine, job, checkpoint))
    )
    command = [sys.executable, "-P", "-c", PROGRAM]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as driver:
        try:
            assert driver.stdin is not None
            assert driver.stdout is not None
            with suppress(BrokenPipeError):  # the missing answer is reported below
                driver.stdin.write(request)
                driver.stdin.flush()
            _receive(driver.stdout)
            yield _chunks(driver.stdout)
        finally:
            driver.kill()  # Ray ends the actors of a driver that is gone


def _chunks(answers: IO[bytes]) -> Generator[Chunk]:
    while (chunk := _receive(answers)) is not None:
        yield chunk


def _receive(answers: IO[bytes]) -> Chunk | None:
    try:
        answer: Chunk | SimError | None = pickle.load(answers)
    except (EOFError, pickle.UnpicklingError):
        raise RunError("the process that was started to join the cluster has died") from None
    if isinstance(answer, SimError):
        raise answer
    return answer


def main() -> None:
    """Carries out the request in the second process."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that nothing that is printed can pass for an answer

    def send(answer: Chunk | SimError | None) -> None:
        answers.write(pickled(answer))
        answers.flush()

    own_modules.install_sources(pickle.load(sys.stdin.buffer))
    engine, job, checkpoint = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        with engine(job, checkpoint) as chunks:
            send(None)
            for chunk in chunks:
                send(chunk)
    except SimError as error:
        send(error)
    else:
        send(None)


def _end_with_parent() -> None:
    """Ends this process when its input closes, which happens only if the first process was killed."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
