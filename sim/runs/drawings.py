"""Asks a world and its link models for the shapes that they draw, and turns those into plain data for the record."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from sim.columns import Table
from sim.errors import RunError, blame_own_code
from sim.links.model import LinkModel
from sim.simulator.step import StepLog
from sim.simulator.system import System
from sim.worlds.shapes import Shape
from sim.worlds.world import World


def has_drawings(system: System) -> bool:
    """Says whether the world or one of the link models draws shapes."""
    models_draw = any(type(model).shapes is not LinkModel.shapes for _, model in system.faults.acting)
    return models_draw or type(system.world).draw is not World.draw


def drawings_of(system: System, states: Table, shared: Table) -> list[dict[str, Any]]:
    """Gives the `episode`, the `step` and the `shapes` of each drawing that differs from its episode's last.

    A shape that is the same as the one at its place in that last drawing is written as None.
    """
    drawings = []
    last: dict[int, list[dict[str, Any]]] = {}
    changes = np.flatnonzero(np.diff(states["step"]) | np.diff(states["episode"])) + 1
    for number, (first, end) in enumerate(pairwise([0, *changes, len(states["step"])])):
        state = {name: column[first:end].copy() for name, column in states.items()}
        state |= {name: shared[name][number].copy() for name in system.world.shared}
        episode = int(states["episode"][first])
        step = int(states["step"][first])
        shapes = drawn_shapes(system, state, step)
        if shapes != last.get(episode):
            before = last.get(episode, [])
            changed = [None if [shape] == before[k : k + 1] else shape for k, shape in enumerate(shapes)]
            drawings.append({"episode": episode, "step": step, "shapes": changed})
            last[episode] = shapes
    return drawings


def shapes_of_step(log: StepLog) -> list[dict[str, Any]]:
    """Gives what is drawn of a step of a simulator with one episode, from the fields that a record would hold."""
    system = log.simulator.system
    world = system.world
    fields = log.state.world | {"action": log.action}
    if world.motion and "position" not in fields:
        fields["position"] = world.kinematics(log.state.world).chunk(2, 1)[0]
    rows = log.simulator.rows
    state = {"step": np.full(len(rows), log.state.step), "episode": rows.episode, "node": rows.node}
    state |= {
        name: (values[0] if name in world.shared else values).numpy(force=True) for name, values in fields.items()
    }
    return drawn_shapes(system, {name: values.copy() for name, values in state.items()}, log.state.step)


def drawn_shapes(system: System, state: Table, step: int) -> list[dict[str, Any]]:
    """Gives what the world draws of one episode's state, and then what the link models that are active draw."""
    world = system.world
    shapes = _as_json(partial(world.draw, state), f"{type(world).__name__}.draw, step {step}")
    for _, model in system.faults.acting.at(step):
        faults = _as_json(partial(model.shapes, step), f"{model.name}.shapes, step {step}")
        shapes += [shape | {"is_fault": True} for shape in faults]
    return shapes


def _as_json(draw: Callable[[], Iterable[Shape]], where: str) -> list[dict[str, Any]]:
    """Calls a method that draws, and gives its shapes as plain data. An error begins with `where`."""
    try:
        drawn = draw()
        shapes = list(drawn) if isinstance(drawn, Iterable) else None
    except Exception as error:
        blame_own_code(error, where)
    if shapes is None or not all(isinstance(shape, Shape) for shape in shapes):
        raise RunError(f"{where}: it must give a list of Marks, Discs, Lines or Polygons, not {drawn!r:.60}")
    plain = []
    for shape in shapes:
        try:
            plain.append(shape.as_json())
        except (RunError, ValueError, TypeError) as error:
            raise RunError(f"{where}: {type(shape).__name__} '{shape.label}': {error}") from error
    return plain
