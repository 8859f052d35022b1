"""Adam on a method's loss, with a falling learning rate. Keeps the network that validates best."""

import math
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from gnn.inbox import Fields
from gnn.network import Network
from sim.errors import RunError
from sim.runs.execute import Progress
from sim.training.checkpoint import Checkpoint
from sim.training.methods import Simulate


class Trainer:
    """`history` has a row for each validation. Its `loss` is the mean since the row before."""

    def __init__(self, network: Network, method: Simulate, penalty: Callable[[], Tensor | float]) -> None:
        self.network, self.method, self.penalty, self.spec = network, method, penalty, method.spec
        *inner, last = network.layers
        # The last layer learns in units of a large action, so that the others can work with numbers near 1.
        groups = [
            {"params": [parameter for layer in inner for parameter in layer.parameters()], "unit": 1.0},
            {"params": list(last.parameters()), "unit": method.world.action_scale},
        ]
        self.optimizer = torch.optim.Adam(groups, fused=True)
        self.history: list[dict[str, Any]] = []
        self.best: Fields = {}

    def run(self, checkpoint: Checkpoint, progress: Progress) -> None:
        """Train to the end, and leave the best weights in the network."""
        if not self.history:
            self._validate(0, 0.0, math.nan)
        done, losses = self.history[-1]["iteration"], []
        started = time.perf_counter() - self.history[-1]["seconds"]
        for iteration in range(done + 1, self.spec.iterations + 1):
            progress(f"training, best validation {self.best_row['validation']:.4g}", iteration / self.spec.iterations)
            losses.append(self._descend(iteration - 1))
            if iteration % self.spec.validation.every == 0 or iteration == self.spec.iterations:
                self._validate(iteration, time.perf_counter() - started, sum(losses) / len(losses))
                checkpoint.save(self._state(), self.history)
                losses = []
        self.network.load_state_dict(self.best)

    @property
    def best_row(self) -> dict[str, Any]:
        return min(self.history, key=lambda row: row["validation"])

    def resume(self, groups: dict[str, Fields], history: list[dict[str, Any]]) -> None:
        self.history, self.best = history, groups["best"]
        self.network.load_state_dict(groups["network"])
        self.method.recall(groups.get("method", {}))
        moments = {int(group[4:]): fields for group, fields in groups.items() if group.startswith("adam")}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})

    def _state(self) -> dict[str, Fields]:
        moments = {f"adam{number}": fields for number, fields in self.optimizer.state_dict()["state"].items()}
        return {"network": self.network.state_dict(), "best": self.best, "method": self.method.memory(), **moments}

    def _descend(self, iteration: int) -> float:
        for group in self.optimizer.param_groups:
            group["lr"] = self.spec.learning_rate * group["unit"] * (1 - iteration / self.spec.iterations)
        self.optimizer.zero_grad()
        loss = self.method.loss(iteration) + self.penalty()
        if not loss.requires_grad:
            raise RunError("the loss does not depend on the network; train on more steps")
        loss.backward()
        if torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.spec.clip).isfinite():
            self.optimizer.step()
        return loss.item()

    def _validate(self, iteration: int, seconds: float, loss: float) -> None:
        objective, cost = self.method.score()
        with torch.no_grad():
            scores = {"loss": loss, "validation": objective + float(self.penalty()), "validation_cost": cost}
        self.history.append({"iteration": iteration, "seconds": seconds} | scores)
        if self.best_row is self.history[-1]:
            self.best = {name: values.clone() for name, values in self.network.state_dict().items()}
