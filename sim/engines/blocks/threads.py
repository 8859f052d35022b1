"""Blocks on the threads of one process. The kernels and torch let go of the interpreter, so they run side by side."""

from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import replace
from queue import SimpleQueue
from typing import Any

import torch

from sim.engines.blocks.crew import Crew, Host
from sim.engines.blocks.wire import Letter, Wire
from sim.engines.job import Job
from sim.errors import RunError


class ThreadWire(Wire):
    """`boxes` has a queue for each block. None in it means that the run is over."""

    def __init__(self, block: int, blocks: int, boxes: list[SimpleQueue[Letter | None]]) -> None:
        super().__init__(block, blocks)
        self.boxes = boxes

    def post(self, peer: int, letter: Letter) -> None:
        self.boxes[peer].put(letter)

    def fetch(self) -> Letter:
        if (letter := self.boxes[self.block].get()) is None:
            self.boxes[self.block].put(None)
            raise RunError("the run was abandoned")
        return letter


class ThreadCrew(Crew):
    """Each block has its own copy of the program, as on an actor. The threads end when `cleanup` closes."""

    def __init__(self, job: Job, cleanup: ExitStack, wire_class: type[ThreadWire] = ThreadWire) -> None:
        super().__init__(job)
        self.hosts, boxes = [Host() for _ in self.blocks], [SimpleQueue[Letter | None]() for _ in self.blocks]
        self.threads = [ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=(1,)) for _ in self.blocks]
        for block, (host, thread) in enumerate(zip(self.hosts, self.threads, strict=True)):
            host.job, host.wire = replace(job, program=deepcopy(job.program)), wire_class(block, job.blocks, boxes)
            cleanup.callback(thread.shutdown, cancel_futures=True)
        for box in boxes:
            cleanup.callback(box.put, None)

    def call(self, block: int, method: str, *arguments: Any) -> Future[Any]:
        return self.threads[block].submit(getattr(self.hosts[block], method), *arguments)

    def results(self, calls: list[Future[Any]]) -> list[Any]:
        for call in wait(calls, return_when=FIRST_EXCEPTION).done:
            call.result()
        return [call.result() for call in calls]
