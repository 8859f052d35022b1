"""The step from a gradient to new weights."""

import torch
from torch import Tensor

from agents.learned import Gnn
from agents.program import Program
from gnn.inbox import Fields
from sim.scenario.train import TrainSpec

MOMENTUM = 0.9


class Optimizer:
    """Adam, at a rate that falls evenly to 0. Under `muon`, Muon takes the matrices of all layers but the last."""

    def __init__(self, learner: Program, spec: TrainSpec, action_scale: float) -> None:
        self.learner = learner
        self.spec = spec
        self.has_moved = False
        # A network's last layer learns in units of a large action, so that the others can work with numbers near 1.
        last = list(learner.network.layers[-1].parameters()) if isinstance(learner, Gnn) else []
        if isinstance(learner, Gnn) and learner.sensing.outputs is not None:
            action_scale = 1.0  # its outputs are no action, but what the sensing's program makes one of
        inner = {name: values for name, values in learner.named_parameters() if values not in set(last)}
        matrices = [inner.pop(name) for name, values in list(inner.items()) if self._for_muon(name, values)]
        groups = [{"params": list(inner.values()), "unit": 1.0}, {"params": last, "unit": action_scale}]
        self.optimizers: dict[str, torch.optim.Optimizer] = {"adam": torch.optim.Adam(groups, fused=True)}
        if matrices:
            group = {"params": matrices, "unit": 1.0}
            self.optimizers["muon"] = torch.optim.Muon(
                [group], weight_decay=0, momentum=MOMENTUM, adjust_lr_fn="match_rms_adamw"
            )

    def step(self, iteration: int) -> None:
        """Moves the weights along their gradient. A gradient that is not finite is dropped."""
        if torch.nn.utils.clip_grad_norm_(self.learner.parameters(), self.spec.clip).isfinite():
            self.has_moved = True
            for optimizer in self.optimizers.values():
                for group in optimizer.param_groups:
                    group["lr"] = self.spec.learning_rate * group["unit"] * (1 - iteration / self.spec.iterations)
                optimizer.step()

    def state_dict(self) -> dict[str, Fields]:
        """Gives each parameter's moments, under its optimizer's name and its number there."""
        states = {name: optimizer.state_dict()["state"] for name, optimizer in self.optimizers.items()}
        return {f"{name}{number}": fields for name, state in states.items() for number, fields in state.items()}

    def load_state_dict(self, saved: dict[str, Fields]) -> None:
        """Takes back what `state_dict` gave, and ignores any other group."""
        for name, optimizer in self.optimizers.items():
            state = {int(key.removeprefix(name)): fields for key, fields in saved.items() if key.startswith(name)}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})

    def _for_muon(self, name: str, values: Tensor) -> bool:
        return self.spec.optimizer == "muon" and name.endswith("weight") and values.ndim == 2
