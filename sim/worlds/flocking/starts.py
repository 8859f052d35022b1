"""Where the robots start: on jittered rings, or where a file says."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from sim.draws import WORLD, Rows
from sim.errors import InputError

SPACING = 1.05
JITTER = 0.475
LARGEST = 1e8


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
    positions, velocities = _arrays(path)
    if positions.shape != velocities.shape or positions.ndim not in (2, 3) or positions.shape[-1] != 2:
        shapes = f"{list(positions.shape)} and {list(velocities.shape)}"
        raise InputError(f"{path}: positions and velocities must both be [episode, node, 2], and are {shapes}")
    starts = np.array(np.concatenate([positions, velocities], -1), ndmin=3)
    if len(starts) < episodes:
        raise InputError(f"{path}: holds {len(starts)} episodes, and the scenario asks for {episodes}")
    if not starts.shape[1] or nodes not in (None, starts.shape[1]):
        raise InputError(f"{path}: holds {starts.shape[1]} robots, and world.nodes is {nodes or 'at least 1'}")
    starts = starts[:episodes]
    is_unusable = ~(abs(starts) <= LARGEST)
    if is_unusable.any():
        episode, node, _ = np.argwhere(is_unusable)[0]
        raise InputError(f"{path}: episode {episode}, node {node}: NaN, or a value beyond ±{LARGEST:.0e}")
    places = np.sort(starts[..., 0] + 1j * starts[..., 1], axis=1)
    is_repeated = places[:, 1:] == places[:, :-1]
    if is_repeated.any():
        episode, rank = np.argwhere(is_repeated)[0]
        place = places[episode, rank]
        raise InputError(f"{path}: episode {episode}: two robots start at ({place.real}, {place.imag})")
    return starts


def _arrays(path: Path) -> list[np.ndarray]:
    try:
        with np.lib.npyio.NpzFile(path.open("rb"), own_fid=True) as file:
            for name in {"positions", "velocities"} - set(file):
                raise InputError(f"{path}: has no array '{name}'; it has {', '.join(file) or 'none'}")
            return [file[name].astype(np.float64, casting="same_kind") for name in ("positions", "velocities")]
    except (OSError, ValueError, TypeError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: not an .npz file of numeric arrays ({error})") from None
