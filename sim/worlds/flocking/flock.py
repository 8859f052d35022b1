"""The robots of a flock, and the file that may say where they start."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from sim.errors import InputError
from sim.worlds.flocking.spec import FlockingSpec
from sim.worlds.territory import Motion, Territory

LARGEST = 1e6


class Flock(Territory):
    """`starts` is [episodes, nodes, 4] where a file gives them."""

    def __init__(self, spec: FlockingSpec, episodes: int) -> None:
        self.starts = None if spec.starts is None else read_starts(spec.starts, episodes, spec.nodes)
        self.nodes = (spec.nodes or 0) if self.starts is None else self.starts.shape[1]
        self.dt, self.motion = spec.dt, Motion(spec.radius, spec.max_acceleration * 2**0.5)


def read_starts(path: Path, episodes: int, nodes: int | None) -> np.ndarray:
    """[episodes, nodes, 4] from an .npz file of `positions` and `velocities`, each [episodes, nodes, 2]."""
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
    for episode, node, _ in np.argwhere(~(abs(starts) <= LARGEST))[:1]:
        raise InputError(f"{path}: episode {episode}, node {node}: NaN, or a value beyond ±{LARGEST:.0e}")
    places = np.sort(starts[..., 0] + 1j * starts[..., 1], axis=1)
    for episode, rank in np.argwhere(places[:, 1:] == places[:, :-1])[:1]:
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
