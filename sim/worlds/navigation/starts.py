"""Where the robots, their goals and the obstacles are: drawn at random, or where a file says."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy.spatial import KDTree

from sim.draws import WORLD, Rows
from sim.errors import InputError
from sim.readers.arrays import first_episodes, read_arrays, require_robots
from sim.worlds.navigation.obstacles import near_pairs, signed_distance
from sim.worlds.navigation.spec import NavigationSpec

APART = 0.2  # starts are further than this from each other and from the obstacles, and so are goals
SIDES = (0.1, 0.5)  # of a rectangle
RADII = (0.1, 0.3)  # of a sphere
COLUMNS = {2: ("x", "y", "width", "height", "angle"), 3: ("x", "y", "z", "radius")}
ATTEMPTS = 1_000
MOST_FILLED = {2: 0.4, 3: 0.25}  # the share of the room that balls of diameter APART may take; random ones jam above
MOST_OBSTACLES = 25  # in a square or a cubic metre, which they then all but cover


@dataclass(frozen=True)
class Layouts:
    """Holds the `positions` and `goals` [episodes, nodes, dimensions], and the `obstacles` [episodes, count, width]."""

    positions: np.ndarray
    goals: np.ndarray
    obstacles: np.ndarray
    is_single: bool = False  # whether its one episode serves for every episode of a run

    def repeated(self, episodes: int) -> "Layouts":
        positions, goals, obstacles = (one.repeat(episodes, 0) for one in (self.positions, self.goals, self.obstacles))
        return Layouts(positions, goals, obstacles)


def require_room(spec: NavigationSpec, nodes: int) -> None:
    """Refuses at once a layout that is too full to be drawn."""
    dimensions = spec.dimensions
    ball = math.pi * APART**dimensions / (2 * dimensions)
    most = max(1, int(MOST_FILLED[dimensions] * spec.side**dimensions / ball))
    if nodes > most:
        raise InputError(f"{nodes:,} robots do not fit {APART} apart on a side of {spec.side:g}; up to {most:,} do")
    if spec.obstacles > MOST_OBSTACLES * spec.side**dimensions:
        raise InputError(f"{spec.obstacles:,} obstacles leave no room for robots on a side of {spec.side:g}")


def drawn_layouts(spec: NavigationSpec, nodes: int, seed: int, episodes: range) -> Layouts:
    """Draws whole episodes, since where a robot can stand depends on all the others."""
    dimensions = spec.dimensions
    draws = Rows.grid(seed, episodes, np.arange(spec.obstacles)).uniform(WORLD, len(COLUMNS[dimensions]))
    shape_ranges = [SIDES, SIDES, (0, math.tau)] if dimensions == 2 else [RADII]
    low, high = np.array([(0, spec.side)] * dimensions + shape_ranges).T
    obstacles = (low + (high - low) * draws).reshape(len(episodes), spec.obstacles, len(low))

    rows = Rows.grid(seed, episodes, np.arange(nodes))
    positions = _placed(rows, WORLD - 1, obstacles, lambda draws, which: spec.side * draws)
    trip = spec.trip or spec.side
    least, most = (positions - trip).clip(min=0), (positions + trip).clip(max=spec.side)
    goals = _placed(rows, WORLD - 2, obstacles, lambda draws, which: least[which] + (most - least)[which] * draws)
    by_episode = (len(episodes), nodes, dimensions)
    return Layouts(positions.reshape(by_episode), goals.reshape(by_episode), obstacles)


def _placed(
    rows: Rows, key: int, obstacles: np.ndarray, place: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """Draws a place for each row, and again for those that are too near an obstacle or a row that has its place.

    `place` turns the uniform draws of some rows into their places.
    """
    dimensions = 2 if obstacles.shape[2] == len(COLUMNS[2]) else 3
    episode = rows.batch_index
    places = np.zeros((len(rows), dimensions))
    is_placed = np.zeros(len(rows), bool)
    for attempt in range(ATTEMPTS):
        pending = np.flatnonzero(~is_placed)
        if not len(pending):
            return places
        places[pending] = place(rows[pending].uniform(key, dimensions, attempt), pending)
        tried = torch.from_numpy(places[pending])
        row, near = near_pairs(tried, episode[pending], torch.from_numpy(obstacles), APART)
        is_clear = np.ones(len(pending), bool)
        is_clear[row[signed_distance(tried[row], near) <= APART].numpy()] = False

        contenders = np.concatenate([np.flatnonzero(is_placed), pending[is_clear]])
        tree = KDTree(np.column_stack([places[contenders], 2 * APART * episode[contenders]]))
        later = tree.query_pairs(APART, output_type="ndarray")[:, 1]
        is_placed[np.delete(contenders, later)] = True
    raise InputError(f"the robots find no places {APART} clear of each other and the obstacles; give a larger side")


def read_layouts(path: Path, episodes: int, nodes: int | None, dimensions: int) -> Layouts:
    """Reads an .npz of `positions` and `goals`, and of `obstacles` if there are any, for some episodes or for all."""
    arrays = read_arrays(path, ("positions", "goals"), optional=("obstacles",))
    shape = arrays["positions"].shape
    if shape != arrays["goals"].shape or len(shape) not in (2, 3) or shape[-1] != dimensions:
        wanted = f"[episode, node, {dimensions}] where world.dimensions is {dimensions}"
        shapes = f"{list(shape)} and {list(arrays['goals'].shape)}"
        raise InputError(f"{path}: positions and goals must both be {wanted}, and are {shapes}")
    require_robots(path, shape[-2], nodes)
    is_single = len(shape) == 2
    episodes = 1 if is_single else episodes
    columns = COLUMNS[dimensions]
    obstacles = arrays.get("obstacles", np.zeros(0))
    if not obstacles.size:
        obstacles = np.zeros((*shape[:-2], 0, len(columns)))
    if obstacles.ndim == 2:  # one map for every episode
        obstacles = np.broadcast_to(obstacles, (*shape[:-2], *obstacles.shape))
    if obstacles.ndim != len(shape) or obstacles.shape[:-2] != shape[:-2] or obstacles.shape[-1] != len(columns):
        wanted = (
            f"[episode, obstacle, {len(columns)}], with {', '.join(columns)}, for as many episodes as the positions"
        )
        raise InputError(f"{path}: obstacles must be {wanted}, and are {list(obstacles.shape)}")
    obstacles = first_episodes(path, obstacles, episodes, "obstacle")
    is_empty = obstacles[..., dimensions:4] <= 0
    if is_empty.any():
        episode, number, column = np.argwhere(is_empty)[0]
        raise InputError(
            f"{path}: episode {episode}, obstacle {number}: its {columns[dimensions + column]} must be positive"
        )
    positions, goals = (first_episodes(path, arrays[name], episodes) for name in ("positions", "goals"))
    return Layouts(positions, goals, obstacles, is_single)
