"""Writes a folder of results so that it is whole or absent, and removes only what its manifest vouches for."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import filelock

from sim.errors import InputError, RunError
from sim.runs.manifest import SUMMARY, Manifest, manifest_of, read_manifest, replaceable, write_manifest

STAGE = ".partial"
LOCK = ".lock"
CHECKPOINT = "checkpoint.safetensors"
ADDITIONS = ".partial-additions"
REPORT_DUE = ".report-due"


@dataclass(frozen=True)
class Destination:
    """Where a command's results go.

    overwrite     whether they replace the run that is there, and drop any unfinished work
    report_files  what a report will add once they are published; empty if there will be none
    request       identifies the command and its scenario, if there will be a report. The folder keeps it in the file
                  REPORT_DUE until the report is drawn, so that a repeat of the command can finish it.
    brief         whether to leave out the files whose size grows with the graph
    """

    folder: Path
    overwrite: bool = False
    report_files: Sequence[str] = ()
    request: str | None = None
    brief: bool = False


def resumable(folder: Path) -> bool:
    """Says whether an interrupted command can go on in this folder, with its work or with its report."""
    lacks_report = (folder / REPORT_DUE).exists() and not (folder / "report.html").exists()
    return lacks_report or holds_unfinished_work(folder)


def awaits_only_report(destination: Destination) -> bool:
    """Says whether this very request has published its run, and was stopped before its report was done."""
    folder = destination.folder
    if destination.overwrite or not (folder / REPORT_DUE).is_file() or not (folder / SUMMARY).exists():
        return False
    return (folder / REPORT_DUE).read_text() == destination.request and not holds_unfinished_work(folder)


def holds_unfinished_work(folder: Path) -> bool:
    """Says whether the folder has a checkpoint, or only some of a sweep's runs."""
    return (folder / STAGE / CHECKPOINT).exists() or ((folder / "runs").exists() and not (folder / SUMMARY).exists())


def unused(stem: Path, ending: str = "") -> Path:
    """Gives the first of stem-1, stem-2, ... that does not exist."""
    return next(path for number in count(1) if not os.path.lexists(path := Path(f"{stem}-{number}{ending}")))


@contextmanager
def staged(
    destination: Destination, writes: Iterable[str], reads: Iterable[Path] = (), resumes: bool = False
) -> Iterator[Path]:
    """Gives a hidden folder to write in, whose files replace the destination's run if all goes well.

    If not, they are dropped, unless they include a checkpoint: the next attempt then finds them as they were.

    writes   the names, or glob patterns, of the files to come; a user's file among them is refused at once
    reads    the input files, none of which may go with the old run
    resumes  whether the caller goes on from a checkpoint, after checking that it is its own
    """
    folder = destination.folder
    stage = folder / STAGE
    with _locked(folder):
        _require_free(destination, [SUMMARY, *writes, *destination.report_files], reads, resumes)
        try:
            if destination.overwrite or not (stage / CHECKPOINT).exists():
                shutil.rmtree(stage, ignore_errors=True)
                stage.mkdir()
            yield stage
            _publish(stage, folder, destination.request)
        except OSError as error:
            raise RunError(f"{folder}: the results could not be written: {error}") from error
        finally:
            if not (stage / CHECKPOINT).exists():
                shutil.rmtree(stage, ignore_errors=True)


@contextmanager
def amended(folder: Path, writes: Iterable[str] = ()) -> Iterator[Path]:
    """Gives a hidden folder to write in, whose files join the finished run in `folder` and its manifest."""
    stage = folder / ADDITIONS  # on the same disk, so that an interruption leaves no file half moved
    with _locked(folder), ExitStack() as cleanup:
        shutil.rmtree(stage, ignore_errors=True)
        cleanup.callback(shutil.rmtree, stage, ignore_errors=True)
        stage.mkdir()
        manifest = read_manifest(folder)
        _require_replaceable(folder, _expanded(folder, writes), manifest)
        yield stage
        added = manifest_of(stage)
        _require_replaceable(folder, added, manifest)
        try:
            _remove(folder, {name: manifest[name] for name in added if name in manifest and (folder / name).exists()})
            write_manifest(folder, manifest | added)
            _move(added, stage, folder)
        except OSError as error:
            raise RunError(f"{folder}: {', '.join(added)} could not be written: {error}") from error


def clear_but_checkpoint(stage: Path) -> None:
    """Removes what an interrupted attempt wrote in the hidden folder, except its checkpoint."""
    for path in stage.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        elif path.name != CHECKPOINT:
            path.unlink()


def _require_free(destination: Destination, writes: Iterable[str], reads: Iterable[Path], resumes: bool) -> None:
    """Refuses a folder in which the results would replace another run, a user's file or one of their own inputs."""
    folder = destination.folder
    manifest = read_manifest(folder)
    if not destination.overwrite:
        advice = "name another folder, or replace it with --overwrite"
        if (folder / STAGE / CHECKPOINT).exists():  # whoever began that work already let it replace the run
            if not resumes:
                raise InputError(f"{folder}: holds the unfinished work of another command; {advice}")
        elif any((folder / name).exists() for name in manifest):
            raise InputError(f"{folder}: already holds a run; {advice}")
    _require_replaceable(folder, _expanded(folder, writes), manifest)
    inputs = set(reads)
    read = {name: stamp for name, stamp in manifest.items() if folder.resolve() / name in inputs}
    if lost := replaceable(folder, read):
        path = folder.resolve() / min(lost)
        raise InputError(f"{folder}: this run reads {path}, which its results would replace; name another folder")


def _expanded(folder: Path, patterns: Iterable[str]) -> list[str]:
    """Gives each name or pattern, followed by the names in the folder that it matches."""
    names = []
    for pattern in patterns:
        names.append(pattern)
        if "*" in pattern:
            names += [path.relative_to(folder).as_posix() for path in folder.glob(pattern)]
    return names


def _require_replaceable(folder: Path, names: Iterable[str], manifest: Manifest) -> None:
    """Refuses to write these files if one would replace a user's file, or one that was changed since it was written."""
    taken = []
    for name in names:
        parent = (folder / name).parent
        if os.path.lexists(folder / name):
            taken.append(name)
        elif os.path.lexists(parent) and not parent.is_dir():
            taken.append(parent.relative_to(folder).as_posix())
    ours = replaceable(folder, {name: manifest[name] for name in taken if name in manifest})
    for name in taken:
        if name not in ours:
            why = "was changed after gnn-sim wrote it" if name in manifest else "was not written by gnn-sim"
            raise InputError(f"{folder / name}: {why}, and would be replaced; move it, or use another folder")


def _publish(stage: Path, folder: Path, request: str | None) -> None:
    """Moves the new files into place. The summary is removed first and added last, so half a run never looks whole."""
    for checkpoint in stage.glob("checkpoint.*"):  # also one that was half written when its run was killed
        checkpoint.unlink()
    old = read_manifest(folder)
    new = manifest_of(stage)
    try:
        _require_replaceable(folder, new, old)
    except InputError as refusal:  # the file came while the run went on, and neither of the two may be lost
        write_manifest(stage, new)
        kept = stage.rename(unused(folder / "unpublished"))
        raise RunError(f"{refusal}. The new results are in {kept}") from None
    write_manifest(folder, old)  # without its summary, a run that has no manifest could not be recognised
    _remove(folder, {name: old[name] for name in sorted(replaceable(folder, old), key=lambda name: name != SUMMARY)})
    write_manifest(folder, new)
    if request is None:
        (folder / REPORT_DUE).unlink(missing_ok=True)
    else:
        (folder / REPORT_DUE).write_text(request)
    _move(sorted(new, key=lambda name: name == SUMMARY), stage, folder)


def _remove(folder: Path, files: Manifest) -> None:
    """Deletes the files that have a stamp. Those that have none may hold the user's changes, and go to previous-N/."""
    previous = unused(folder / "previous")
    for name, stamp in files.items():
        if stamp is None:
            _move([name], folder, previous)
        else:
            (folder / name).unlink()
        if "/" in name:
            with suppress(OSError):  # only if it is empty
                (folder / name).parent.rmdir()


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source / name, target / name)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file, and the results need a folder")
    fresh = not folder.exists()
    lock = filelock.FileLock(folder / LOCK, timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"{folder}: another run is writing there; name another folder") from None
    except OSError as error:
        raise InputError(f"{folder}: cannot write there: {error.strerror}") from None
    try:
        yield
    finally:
        with suppress(OSError):
            (folder / LOCK).unlink()
        lock.release()
        if fresh:
            with suppress(OSError):  # only if it is empty
                folder.rmdir()
