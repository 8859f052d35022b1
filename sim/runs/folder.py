"""Writes a folder of results so that it is either whole or absent, and never over other work unasked."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from sim.errors import InputError, RunError

SEAL = "summary.json"  # moved in last: a folder without it holds no result
STAGE, LOCK, CHECKPOINT = ".partial", ".lock", "checkpoint.safetensors"
CONTENTS = (
    SEAL,
    "scenario.yaml",
    "episodes.csv",
    "steps.csv",
    "outputs.csv",
    "messages.csv",
    "comparison.csv",
    "training.csv",
    "weights.safetensors",
    "results.csv",
    "table.md",
    "table.tex",
    "report.html",
    "animation.gif",
    "animation.mp4",
    "figures",
    "record",
    "inputs",
)


def require_free(out: Path, overwrite: bool) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: is a file, and the results need a folder")
    taken = [name for name in CONTENTS if (out / name).exists()]
    if SEAL in taken and not overwrite:
        raise InputError(f"{out}: already holds a run; name another folder, or replace it with --overwrite")
    if taken and SEAL not in taken:
        raise InputError(f"{out}: is not a run folder, and its {taken[0]} would be replaced; name another folder")


def require_inputs_kept(out: Path, inputs: Iterable[Path]) -> None:
    for path in inputs:
        if any(path.is_relative_to(out.resolve() / name) for name in CONTENTS):
            raise InputError(f"{out}: this run reads {path}, which its results would replace; name another folder")


def resumable(out: Path) -> bool:
    """Whether it holds unfinished work: a checkpoint, or some of a sweep's runs."""
    return (out / STAGE / CHECKPOINT).exists() or ((out / "runs").exists() and not (out / SEAL).exists())


@contextmanager
def staged(out: Path, overwrite: bool) -> Iterator[Path]:
    """A hidden folder to write in, whose contents move into `out` if all goes well.

    If not, they are dropped, unless they include a checkpoint: the next attempt then finds them as they were.
    """
    require_free(out, overwrite)
    stage = out / STAGE
    with _locked(out):
        require_free(out, overwrite)
        try:
            if not (stage / CHECKPOINT).exists():
                clear(stage)
            yield stage
            _publish(stage, out)
        except OSError as error:
            raise RunError(f"{out}: the results could not be written: {error}") from error
        finally:
            if not (stage / CHECKPOINT).exists():
                shutil.rmtree(stage, ignore_errors=True)


def clear(stage: Path) -> None:
    shutil.rmtree(stage, ignore_errors=True)
    stage.mkdir()


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    fresh, lock = not out.exists(), filelock.FileLock(out / LOCK, timeout=0)
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"{out}: another run is writing there; name another folder") from None
    except OSError as error:
        raise InputError(f"{out}: cannot write there: {error.strerror}") from None
    try:
        yield
    finally:
        with suppress(OSError):
            (out / LOCK).unlink()
        lock.release()
        if fresh:
            with suppress(OSError):  # only if it is empty
                out.rmdir()


def _publish(stage: Path, out: Path) -> None:
    replaced = Path(tempfile.mkdtemp(dir=stage))
    (stage / CHECKPOINT).unlink(missing_ok=True)
    for name in CONTENTS:
        if (out / name).exists():
            (out / name).rename(replaced / name)
    for name in reversed(CONTENTS):
        if (stage / name).exists():
            (stage / name).rename(out / name)
