"""Checks what a user's own world declares, so that a slip is named before it causes a puzzling error elsewhere."""

from typing import get_args

from agents.sensing import Sensing
from sim.errors import InputError
from sim.worlds.descriptions import Better, Metric
from sim.worlds.world import World


def require_declarations(world: World, name: str) -> None:
    """Raises InputError if an attribute of the world, whose class has this name, is missing or of the wrong kind."""
    for needed in ("nodes", "steps", "sensors"):
        if not hasattr(world, needed):
            raise InputError(f"{name} must set '{needed}'")
    if not _declares(world, "actions"):
        raise InputError(f"{name} must set 'actions', the width of a node's action")
    if (world.graph is None) == (world.motion is None):
        raise InputError(f"{name} must set either 'graph' or 'motion'")
    if world.motion is not None and not _declares(world, "kinematics"):
        raise InputError(f"{name} has 'motion', so it needs a method `kinematics`")
    if _declares(world, "contacts") and not _declares(world, "contact_range"):
        raise InputError(f"{name} has a method `contacts`, so it must set 'contact_range'")
    _require_names(world.sensors, f"{name}.sensors")
    _require_names(world.shared, f"{name}.shared")
    for key, sensing in world.sensings.items():
        if not isinstance(sensing, Sensing):
            raise InputError(f"{name}.sensings: '{key}' must be an instance of a Sensing, not {sensing!r:.60}")
        if not hasattr(sensing, "features"):
            raise InputError(f"{type(sensing).__name__} must set 'features', the width of what it gives")
        _require_names(sensing.shared, f"{type(sensing).__name__}.shared")
    for key, metric in world.metrics.items():
        if not isinstance(metric, Metric) or metric.better not in get_args(Better):
            raise InputError(
                f"{name}.metrics: '{key}' must be a Metric whose `better` is 'lower', 'higher' or 'neither'"
            )


def _declares(world: World, member: str) -> bool:
    """Says whether the world sets this member itself, even to None, and does not merely inherit World's default."""
    owners = [world, *(ancestor for ancestor in type(world).__mro__ if ancestor is not World)]
    return any(member in vars(owner) for owner in owners)


def _require_names(names: object, where: str) -> None:
    """Refuses one name in place of a tuple of them, which a forgotten comma makes."""
    if isinstance(names, str):
        raise InputError(f'{where} must be a tuple of names; for one name, write ("{names}",) with the comma')
