"""Lowers a method's loss, and keeps the network that validates best."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from agents.program import Program
from gnn.inbox import Fields
from sim.columns import Table
from sim.devices import on_device
from sim.engines.forks import can_fork
from sim.errors import RunError
from sim.progress import Progress, quiet
from sim.runs.checkpoint import CheckpointFile
from sim.training.methods import Simulate
from sim.training.optimizer import Optimizer

MOST_DROPPED = 10  # a training ends in an error if so many iterations at its start give no finite gradient
REPLICA_ROWS = 250  # the fewest rows of a batch for which one more process is faster
REPLICATED_ROW_STEPS = 2_000_000  # a shorter training is over before they have made up for their start
LOSS = ".loss"  # travels among the gradients, under a name that no parameter can have


class Trainer:
    """Trains the `learner`. `history` has a row for each validation, whose `loss` is the mean since the row before.

    The modules in `trained_modules` are in training mode while a loss is taken, and in evaluation mode otherwise.
    """

    def __init__(
        self,
        learner: Program,
        trained_modules: list[nn.Module],
        method: Simulate,
        penalty: Callable[[], Tensor | float],
    ) -> None:
        self.learner = learner
        self.trained_modules = trained_modules
        self.method = method
        self.penalty = penalty
        self.spec = method.spec
        self.optimizer = Optimizer(learner, self.spec, method.world.action_scale)
        self.history: list[dict[str, Any]] = []
        self.best: Fields = {}

    def run(self, checkpoint: CheckpointFile, progress: Progress) -> None:
        """Trains to the end, and leaves the best weights in the network."""
        with self._on_its_device():
            if saved := checkpoint.load():
                self._resume(*saved)
            with self.method.replicas.started(self._replicas_wanted(), partial(self._train, None, quiet)):
                self._train(checkpoint, progress)
            self.learner.load_state_dict(self.best)

    @contextmanager
    def _on_its_device(self) -> Iterator[None]:
        device = self.method.conditions.job.runs_on
        programs = nn.ModuleList([self.learner, *(turn.job.program for turn in self.method.turns)])
        programs.to(device)
        try:
            with on_device(device):
                yield
        finally:
            programs.cpu()

    def _replicas_wanted(self) -> int:
        """Gives as many as there are cores and work for, or 1 where a copy of this process could not train."""
        job = self.method.conditions.job
        rows = self.spec.batch * job.world.nodes
        if not self.method.can_be_replicated or job.compiled or job.runs_on != "cpu":
            return 1
        if rows * self.method.steps(0) * self.spec.iterations < REPLICATED_ROW_STEPS:
            return 1
        if not can_fork(job) or self.method.conditions.has_own_code:
            return 1
        if torch.accelerator.is_available():  # torch then takes gradients with threads, which a copy would lack
            return 1
        return max(1, min(torch.get_num_threads(), self.spec.batch, rows // REPLICA_ROWS))

    def _train(self, checkpoint: CheckpointFile | None, progress: Progress) -> None:
        if not self.history:
            self._validate(0, 0.0, math.nan)
        done = self.history[-1]["iteration"]
        losses = []
        started = time.perf_counter() - self.history[-1]["seconds"]
        for iteration in range(done + 1, self.spec.iterations + 1):
            progress(f"training, best validation {self.best_row['validation']:.4g}", iteration / self.spec.iterations)
            losses.append(self._iterate(iteration - 1))
            if not done and iteration == min(MOST_DROPPED, self.spec.iterations) and not self.optimizer.has_moved:
                causes = "a square root of zero, or a division by a zero distance"
                raise RunError(f"no gradient of the first {iteration} iterations was finite; look for {causes}")
            if iteration % self.spec.validation.every == 0 or iteration == self.spec.iterations:
                self._validate(iteration, time.perf_counter() - started, sum(losses) / len(losses))
                if checkpoint is not None:
                    self._save(checkpoint)
                losses = []

    @contextmanager
    def training_mode(self, iteration: int) -> Iterator[None]:
        """Turns dropout and its like on. Their draws follow from the iteration, so a resumed training repeats them."""
        for module in self.trained_modules:
            module.training = True
        try:
            gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
            with torch.random.fork_rng(devices=gpus):
                for generator in (torch.default_generator, *(torch.cuda.default_generators[gpu] for gpu in gpus)):
                    generator.manual_seed(hash((self.method.conditions.job.seed, iteration)))
                yield
        finally:
            self.learner.eval()

    @property
    def best_row(self) -> dict[str, Any]:
        return min(self.history, key=lambda row: row["validation"])

    def _resume(self, tables: dict[str, Table], facts: dict[str, Any]) -> None:
        groups = {group: {name: torch.from_numpy(a) for name, a in table.items()} for group, table in tables.items()}
        self.history = facts["history"]
        self.best = groups["best"]
        self.learner.load_state_dict(groups["network"])
        self.method.load_state_dict(groups.get("method", {}))
        self.optimizer.load_state_dict(groups)

    def _save(self, checkpoint: CheckpointFile) -> None:
        groups = {"network": self.learner.state_dict(), "best": self.best, "method": self.method.state_dict()}
        groups |= self.optimizer.state_dict()
        tables = {group: {name: values.numpy() for name, values in fields.items()} for group, fields in groups.items()}
        checkpoint.save(tables, {"history": self.history})

    def _iterate(self, iteration: int) -> float:
        """Moves the weights once for each of the iteration's losses, and gives the sum of those."""
        total = 0.0
        with self.training_mode(iteration):
            for of_window in self.method.losses(iteration):
                loss = of_window + self.penalty()
                if not loss.requires_grad:
                    advice = "train on more steps, or make the cost smooth, which a count or a threshold is not"
                    raise RunError(f"the loss does not depend on the network; {advice}")
                total += self._differentiate(loss)
                self.optimizer.step(iteration)
        return total

    def _differentiate(self, loss: Tensor) -> float:
        """Leaves the gradient of the whole batch's loss in the parameters, and gives that loss."""
        replicas = self.method.replicas
        self.learner.zero_grad()
        if replicas.count == 1:
            loss.backward()
            return loss.item()
        share = loss * (len(replicas.share(range(self.spec.batch))) / self.spec.batch)
        share.backward()
        parameters = dict(self.learner.named_parameters())
        gradients = {name: values.grad.numpy() for name, values in parameters.items() if values.grad is not None}
        gradients = replicas.summed(gradients | {LOSS: share.detach().numpy()})
        total = float(gradients.pop(LOSS))
        for name, values in gradients.items():
            parameters[name].grad = torch.as_tensor(values)
        return total

    def _validate(self, iteration: int, seconds: float, loss: float) -> None:
        objective, cost = self.method.score()
        with torch.no_grad():
            scores = {"loss": loss, "validation": objective + float(self.penalty()), "validation_cost": cost}
        self.history.append({"iteration": iteration, "seconds": seconds} | scores)
        if self.best_row is self.history[-1]:
            self.best = {name: values.clone() for name, values in self.learner.state_dict().items()}
