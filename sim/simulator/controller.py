"""The nodes' side of a step: calls to the node program, with errors that say what it did wrong."""

from typing import Any

import torch
from torch import Tensor

from agents.program import Program, Readings
from gnn.inbox import Fields
from sim.draws import Rows
from sim.errors import RunError, SimError, in_own_code, is_user_code, suggestion
from sim.simulator.inbox import Reductions
from sim.simulator.plant import copied, described, is_finite, not_finite
from sim.simulator.system import System


class Controller:
    """Runs the system's `Program` on the rows of one block. The bundled programs are trusted to keep its rules."""

    checks_each_action = True

    def __init__(self, system: System, rows: Rows) -> None:
        self.system = system
        self.program = system.program
        self.rows = rows
        self.numbers = torch.from_numpy(rows.node).to(system.device, torch.int64)[:, None]
        self.may_be_silent = type(self.program).sends is not Program.sends

    def readings(self, sensed: Fields) -> Readings:
        return Readings(sensed, node=self.numbers)

    def start(self, readings: Readings) -> Fields:
        return self.program.start(readings)

    def message(self, readings: Readings, memory: Fields, step: int) -> tuple[Fields, Tensor | None]:
        """Gives the message, and the mask of the rows that send it, or None if all do."""
        sends = self.program.sends(readings, memory) if self.may_be_silent else None
        return self.program.message(readings, memory), sends

    def update(self, readings: Readings, memory: Fields, inbox: Reductions, step: int) -> tuple[Fields, Tensor | None]:
        return self.program.update(readings, memory, inbox)

    def remembered(self, step: int, memory: Fields, before: Fields) -> Fields:
        """Gives the memory after a step, in which the rows that are down have kept the one from `before` it."""
        if not self.system.faults.outages:
            return memory
        down = self.system.faults.down(self.rows, step).down
        return memory | {name: self._frozen(name, down, before, memory) for name in self.per_node(memory)}

    def applied(self, step: int, action: Tensor, last_action: Tensor | None) -> Tensor:
        """Gives the action that the world gets: a sleeping row repeats its last one, and a crashed row takes none."""
        if self.system.faults.outages:
            outages = self.system.faults.down(self.rows, step)
            last = torch.zeros_like(action) if last_action is None else last_action
            if not self.system.world.keeps_actions:
                last = last.masked_fill(outages.crashed[:, None], 0)
            action = torch.where(outages.down[:, None], last, action)
        if self.checks_each_action:
            self.require_finite(step, action)
        return action

    def require_finite(self, step: int, action: Tensor) -> None:
        if not is_finite(action):
            raise not_finite("action", action, step, self.rows, self.system)

    def per_node(self, memory: Fields) -> list[str]:
        """Names the fields of the memory that have a row for each node."""
        return [name for name in memory if name not in self.program.at_centre]

    def _frozen(self, name: str, down: Tensor, before: Fields, memory: Fields) -> Tensor:
        if name not in before:
            reason = f"it gives no field '{name}', which a node that is down must keep as it was"
            raise RunError(f"{type(self.program).__name__}.start: {reason}")
        return torch.where(down.view(-1, *[1] * (memory[name].ndim - 1)), before[name], memory[name])


class CheckedController(Controller):
    """Runs a program of the user's own. It is handed copies, and all that it gives back is checked."""

    def start(self, readings: Readings) -> Fields:
        memory = self._call("start", 0, {"readings": readings})
        self._check_memory("start", 0, memory)
        return memory

    def message(self, readings: Readings, memory: Fields, step: int) -> tuple[Fields, Tensor | None]:
        known = {"readings": readings, "memory": memory}
        rows = len(self.rows)
        message = self._call("message", step, known)
        if not isinstance(message, dict):
            raise self._error("message", step, f"its result is {described(message)}, and must be a dict of tensors")
        for name, values in message.items():
            if not isinstance(values, Tensor) or values.ndim != 2 or values.shape[0] != rows:
                wanted = f"a tensor [{rows}, width], with a row for each node"
                raise self._error("message", step, f"the field '{name}' is {described(values)}, and must be {wanted}")
        if not self.may_be_silent:
            return copied(message), None
        sends = self._call("sends", step, known)
        if not isinstance(sends, Tensor) or sends.shape != (rows,) or sends.dtype is not torch.bool:
            found = described(sends) + (f" and {sends.dtype}" if isinstance(sends, Tensor) else "")
            raise self._error("sends", step, f"its result is {found}, and must be [{rows}] booleans")
        return copied(message), sends

    def update(self, readings: Readings, memory: Fields, inbox: Reductions, step: int) -> tuple[Fields, Tensor | None]:
        known = {"readings": readings, "memory": memory, "messages": inbox.fields}
        result = self._call("update", step, known, inbox)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise self._error("update", step, f"its result is {described(result)}, and must be a pair: memory, action")
        memory, action = result
        self._check_memory("update", step, memory)
        if readings.hop == self.program.hops - 1:
            self._check_action(step, action)
        return memory, action

    def _call(self, method: str, step: int, known: dict[str, Any], *inbox: Reductions) -> Any:
        """Calls a method on copies of the readings and the memory. `known` has those, and any other fields in reach."""
        readings = Readings(copied(known["readings"]))
        readings.hop = known["readings"].hop
        memory = [copied(known["memory"])] if "memory" in known else []
        try:
            return getattr(self.program, method)(readings, *memory, *inbox)
        except SimError:
            raise
        except Exception as error:
            reason = in_own_code(error) or f"{type(error).__name__}: {error}"
            if isinstance(error, KeyError) and error.args:
                there = "; ".join(f"the {where}: {', '.join(names) or 'none'}" for where, names in known.items())
                hint = self._hint(str(error.args[0]), known)
                reason += f". The fields of {there}" + (f"; {hint}" if hint else "")
            raise self._error(method, step, reason) from error

    def _hint(self, name: str, known: dict[str, Any]) -> str | None:
        """Guesses why no field of this name was found: it is a reading that was never sent, or it is misspelt."""
        if name in known["readings"] and "messages" in known and name not in known["messages"]:
            sensing = getattr(self.program, "sensing", None)
            sent_by = "the result of `message`" if sensing is None else f"{type(sensing).__name__}.shared"
            return f"to hear the neighbours' '{name}', put it in {sent_by}"
        fields = [field for names in known.values() for field in names]
        hint = suggestion(name, fields)
        return hint if name not in fields and hint.endswith("?") else None

    def _check_memory(self, method: str, step: int, memory: Fields) -> None:
        if not isinstance(memory, dict):
            raise self._error(method, step, f"the memory is {described(memory)}, and must be a dict of tensors")
        for name in self.per_node(memory):
            values = memory[name]
            if not isinstance(values, Tensor) or values.shape[:1] != (len(self.rows),):
                wanted = f"a tensor [{len(self.rows)}, width], with a row for each node"
                raise self._error(method, step, f"the memory's '{name}' is {described(values)}, and must be {wanted}")

    def _check_action(self, step: int, action: Tensor | None) -> None:
        width = self.system.world.actions
        if isinstance(action, Tensor):
            has_shape = action.ndim == 2 and action.shape[0] == len(self.rows) and width in (None, action.shape[1])
            if has_shape and action.dtype == self.system.dtype:
                return
        found = described(action) + (f" and {action.dtype}" if isinstance(action, Tensor) else "")
        wanted = f"a tensor of shape [{len(self.rows)}, {width or 'width'}] and {self.system.dtype}"
        raise self._error("update", step, f"the action is {found}, and must be {wanted}")

    def _error(self, method: str, step: int, reason: str) -> RunError:
        return RunError(f"{type(self.program).__name__}.{method}, step {step}: {reason}")


def controller_for(system: System, rows: Rows) -> Controller:
    """Gives a controller that checks the calls if they run the user's code, such as a world's own sensing."""
    has_own_code = is_user_code(system.program) or (is_user_code(system.world) and system.program.acts)
    return (CheckedController if has_own_code else Controller)(system, rows)
