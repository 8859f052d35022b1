"""Where the robots start: on jittered rings, or where a file says."""

from pathlib import Path

import numpy as np

from sim.draws import WORLD, Rows
from sim.errors import InputError
from sim.readers.arrays import first_episodes, read_arrays, require_robots

SPACING = 1.05
JITTER = 0.475


def ring_starts(rows: Rows, speed: float) -> np.ndarray:
    """Draws starts [rows, 4]. Ring m = 1, 2, ... has radius 1.05 m and ⌊2πm⌋ places, filled from the inside."""
    places = np.floor(2 * np.pi * np.arange(1, int(rows.node.max() ** 0.5) + 3))
    filled = places.cumsum()
    ring = np.searchsorted(filled, rows.node, side="right")
    radius = SPACING * (ring + 1)
    angle = 2 * np.pi * (rows.node - filled[ring] + places[ring]) / places[ring]
    own = 2 * rows.uniform(WORLD, 4) - 1
    shared = 2 * rows.per_episode().uniform(WORLD, 2) - 1
    angle, radius = angle + JITTER * own[:, 0] / radius, radius + JITTER * own[:, 1]
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), speed * (own[:, 2:] + shared)])


def read_starts(path: Path, episodes: int, nodes: int | None) -> np.ndarray:
    """Reads starts [episodes, nodes, 4] from an .npz of `positions` and `velocities`, each [episodes, nodes, 2]."""
    positions, velocities = read_arrays(path, ("positions", "velocities")).values()
    if positions.shape != velocities.shape or positions.ndim not in (2, 3) or positions.shape[-1] != 2:
        shapes = f"{list(positions.shape)} and {list(velocities.shape)}"
        raise InputError(f"{path}: positions and velocities must both be [episode, node, 2], and are {shapes}")
    require_robots(path, positions.shape[-2], nodes)
    starts = first_episodes(path, np.concatenate([positions, velocities], -1), episodes)
    places = np.sort(starts[..., 0] + 1j * starts[..., 1], axis=1)
    is_repeated = places[:, 1:] == places[:, :-1]
    if is_repeated.any():
        episode, rank = np.argwhere(is_repeated)[0]
        place = places[episode, rank]
        raise InputError(f"{path}: episode {episode}: two robots start at ({place.real}, {place.imag})")
    return starts
