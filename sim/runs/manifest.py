"""The manifest of a run folder: which files gnn-sim wrote there, and what they held."""

import base64
import hashlib
import json
from pathlib import Path
from typing import Any

MANIFEST = ".gnn-sim-manifest.json"
SUMMARY = "summary.json"

Manifest = dict[str, dict[str, Any] | None]
"""The `size` and `sha256` of each file, by its path within the folder.

A file from before the folder had a manifest has None: nobody can tell whether it was changed.
"""

# What release 0.1.0, which wrote no manifest, could leave in a folder, beside the summary and the report.
_OLD_RUN = (
    *("scenario.yaml", "episodes.csv", "steps.csv", "outputs.csv", "messages.csv", "comparison.csv"),
    *("record/labels.json", "record/positions.npy", "record/states-*.npz", "record/fates-*.npz"),
    *("inputs/*-[0-9]*.npz", "animation.gif", "animation.mp4"),
)
_OLD_FILES = {
    "run": _OLD_RUN,
    "compare": _OLD_RUN,
    "train": (*_OLD_RUN, "training.csv", "weights.safetensors"),
    "stability": (*_OLD_RUN, "stability/*.csv", "stability/*.npy"),
    "sweep": ("scenario.yaml", "inputs/*-[0-9]*.npz", "results.csv", "table.md", "table.tex"),
    "report": ("table.md", "table.tex"),
}


def manifest_of(folder: Path) -> Manifest:
    """Lists every file in the folder, as it is now."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): _stamp(path) for path in paths}


def write_manifest(folder: Path, manifest: Manifest) -> None:
    partial = folder / f"{MANIFEST}.partial"
    partial.write_text(json.dumps({"files": manifest}, indent=1) + "\n")
    partial.replace(folder / MANIFEST)


def read_manifest(folder: Path) -> Manifest:
    """Reads the folder's manifest. A run folder without one gets the files that its command writes, without stamps."""
    try:
        return dict(json.loads((folder / MANIFEST).read_bytes())["files"])
    except (OSError, ValueError, LookupError, TypeError):
        return dict.fromkeys(_old_files(folder))


def replaceable(folder: Path, manifest: Manifest) -> set[str]:
    """Lists the files of the manifest that are still there, and are not known to have changed.

    A name that leads through a symbolic link, or out of the folder, is never one of them.
    """
    root = folder.resolve()
    names = set()
    for name, stamp in manifest.items():
        path = root / name
        inside = path.is_file() and path.is_relative_to(root) and path.resolve() == path
        if inside and (stamp is None or stamp == _stamp(path)):
            names.add(name)
    return names


def _stamp(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        return {"size": path.stat().st_size, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def _old_files(folder: Path) -> list[str]:
    """Lists the files of a run that has no manifest, or nothing if the folder's summary is not one of ours."""
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        patterns = _OLD_FILES[summary["command"]]
        if summary["format"] != 1 or "gnn-sim" not in summary["versions"]:
            return []
    except (OSError, ValueError, LookupError, TypeError):
        return []
    paths = [folder / SUMMARY, *(path for pattern in patterns for path in folder.glob(pattern))]
    if (report := folder / "report.html").is_file():
        page = report.read_bytes()  # it embeds its figures, which tells them from the user's
        figures = [png for png in folder.glob("figures/*.png") if base64.b64encode(png.read_bytes()) in page]
        paths += [report, *figures]
        if "table.md" in patterns:
            paths += [png.with_suffix(".pdf") for png in figures]
    return [path.relative_to(folder).as_posix() for path in paths]
