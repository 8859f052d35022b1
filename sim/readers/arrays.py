"""Reads named arrays of numbers from an .npz file, such as the starts of some episodes."""

import difflib
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sim.errors import InputError

LARGEST = 1e8
ALIKE = 0.85  # the similarity, as difflib measures it, from which one name is taken for a misspelling of another


def read_arrays(path: Path, names: Sequence[str], optional: Sequence[str] = ()) -> dict[str, np.ndarray]:
    """Gives these arrays in float64, and those of the `optional` ones that the file has."""
    try:
        with np.lib.npyio.NpzFile(path.open("rb"), own_fid=True) as file:
            missing = [name for name in names if name not in file]
            if missing:
                raise InputError(f"{path}: has no array '{missing[0]}'; it has {', '.join(file) or 'none'}")
            _refuse_misspelt(path, list(file), optional)
            present = [name for name in (*names, *optional) if name in file]
            return {name: file[name].astype(np.float64, casting="same_kind") for name in present}
    except (OSError, ValueError, TypeError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: not an .npz file of numeric arrays ({error})") from None


def _refuse_misspelt(path: Path, found: list[str], optional: Sequence[str]) -> None:
    """Refuses an array whose name is nearly that of an optional one which the file lacks. Other arrays are ignored."""
    absent = [name for name in optional if name not in found]
    for name in found:
        if meant := difflib.get_close_matches(name.lower(), absent, n=1, cutoff=ALIKE):
            raise InputError(f"{path}: the array '{name}' would not be read; call it '{meant[0]}'")


def first_episodes(path: Path, values: np.ndarray, episodes: int, what: str = "node") -> np.ndarray:
    """Gives so many episodes of `values` [episode, what, width], all finite. Without the first axis there is one."""
    values = np.array(values, ndmin=3)
    if len(values) < episodes:
        raise InputError(f"{path}: holds {len(values)} episodes, and the scenario asks for {episodes}")
    values = values[:episodes]
    is_unusable = ~(abs(values) <= LARGEST)
    if is_unusable.any():
        episode, number, _ = np.argwhere(is_unusable)[0]
        raise InputError(f"{path}: episode {episode}, {what} {number}: NaN, or a value beyond ±{LARGEST:.0e}")
    return values


def require_robots(path: Path, found: int, nodes: int | None) -> None:
    """Refuses a file that has no robot, or another number of them than the scenario's `nodes`."""
    if not found or nodes not in (None, found):
        raise InputError(f"{path}: holds {found} robots, and world.nodes is {nodes or 'at least 1'}")
