"""Adam on a method's loss, with a falling learning rate. Keeps the network that validates best."""

import math
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from agents.learned import Gnn
from agents.program import Program
from gnn.inbox import Fields
from sim.engines.chunk import Table
from sim.errors import RunError
from sim.runs.checkpoint import Checkpoint
from sim.runs.execute import Progress
from sim.training.methods import Simulate


class Trainer:
    """`history` has a row for each validation. Its `loss` is the mean since the row before."""

    def __init__(self, learner: Program, method: Simulate, penalty: Callable[[], Tensor | float]) -> None:
        self.learner, self.method, self.penalty, self.spec = learner, method, penalty, method.spec
        # A network's last layer learns in units of a large action, so that the others can work with numbers near 1.
        last = list(learner.network.layers[-1].parameters()) if isinstance(learner, Gnn) else []
        inner = [parameter for parameter in learner.parameters() if parameter not in set(last)]
        groups = [{"params": inner, "unit": 1.0}, {"params": last, "unit": method.world.action_scale}]
        self.optimizer = torch.optim.Adam(groups, fused=True)
        self.history: list[dict[str, Any]] = []
        self.best: Fields = {}

    def run(self, checkpoint: Checkpoint, progress: Progress) -> None:
        """Train to the end, and leave the best weights in the network."""
        if saved := checkpoint.load():
            self._resume(*saved)
        else:
            self._validate(0, 0.0, math.nan)
        done, losses = self.history[-1]["iteration"], []
        started = time.perf_counter() - self.history[-1]["seconds"]
        for iteration in range(done + 1, self.spec.iterations + 1):
            progress(f"training, best validation {self.best_row['validation']:.4g}", iteration / self.spec.iterations)
            losses.append(self._descend(iteration - 1))
            if iteration % self.spec.validation.every == 0 or iteration == self.spec.iterations:
                self._validate(iteration, time.perf_counter() - started, sum(losses) / len(losses))
                self._save(checkpoint)
                losses = []
        self.learner.load_state_dict(self.best)

    @property
    def best_row(self) -> dict[str, Any]:
        return min(self.history, key=lambda row: row["validation"])

    def _resume(self, tables: dict[str, Table], facts: dict[str, Any]) -> None:
        groups = {group: {name: torch.from_numpy(a) for name, a in table.items()} for group, table in tables.items()}
        self.history, self.best = facts["history"], groups["best"]
        self.learner.load_state_dict(groups["network"])
        self.method.recall(groups.get("method", {}))
        moments = {int(group[4:]): fields for group, fields in groups.items() if group.startswith("adam")}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})

    def _save(self, checkpoint: Checkpoint) -> None:
        moments = {f"adam{number}": fields for number, fields in self.optimizer.state_dict()["state"].items()}
        groups = {"network": self.learner.state_dict(), "best": self.best, "method": self.method.memory(), **moments}
        tables = {group: {name: values.numpy() for name, values in fields.items()} for group, fields in groups.items()}
        checkpoint.save(tables, {"history": self.history})

    def _descend(self, iteration: int) -> float:
        for group in self.optimizer.param_groups:
            group["lr"] = self.spec.learning_rate * group["unit"] * (1 - iteration / self.spec.iterations)
        self.optimizer.zero_grad()
        loss = self.method.loss(iteration) + self.penalty()
        if not loss.requires_grad:
            raise RunError("the loss does not depend on the network; train on more steps")
        loss.backward()
        if torch.nn.utils.clip_grad_norm_(self.learner.parameters(), self.spec.clip).isfinite():
            self.optimizer.step()
        return loss.item()

    def _validate(self, iteration: int, seconds: float, loss: float) -> None:
        objective, cost = self.method.score()
        with torch.no_grad():
            scores = {"loss": loss, "validation": objective + float(self.penalty()), "validation_cost": cost}
        self.history.append({"iteration": iteration, "seconds": seconds} | scores)
        if self.best_row is self.history[-1]:
            self.best = {name: values.clone() for name, values in self.learner.state_dict().items()}
