"""Reads a run folder."""

import fnmatch
import json
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from sim.errors import InputError
from sim.runs.manifest import read_manifest
from sim.worlds.descriptions import DEVIATION_METRIC, Metric
from sim.worlds.incidents import Incident

FORMAT = 1
STABILITY = "stability"  # the folder, within a run's, of what that command adds
STRESS = "stress"
INCIDENTS = "incidents.json"
ROUNDS_NUMBERS = pd.__version__.startswith(("2.", "3.0."))  # whether read_csv, by default, misses the last digit
FORMULA = re.compile(r"(?!-?\d+(\.\d+)?\Z)'*[=+\-@\t\r]")


class RunFolder:
    """A run folder, whose files are read when they are first asked for."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        try:
            self.summary: dict[str, Any] = json.loads((self.folder / "summary.json").read_bytes())
            found = self.summary["format"]
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(f"{folder}: not a finished run folder; summary.json cannot be read ({error})") from None
        if found != FORMAT:
            raise InputError(f"{folder}: has format {found}, and this release reads format {FORMAT}")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.folder)!r})"

    @property
    def metrics(self) -> dict[str, float]:
        """Each metric's mean over the episodes."""
        return self.summary["metrics"]

    def describe(self, metric: str) -> Metric | None:
        """Gives the world's description of a metric, if it has one. A folder of the first release has none."""
        description = self.summary.get("descriptions", {}).get(metric)
        if description is None:
            return DEVIATION_METRIC if metric == "deviation" else None
        return Metric(**description)

    def metric(self, name: str) -> Metric:
        """Gives the world's description of a metric, or else one that has only its name and any unit."""
        return self.describe(name) or Metric(name.replace("_", " "), unit=self.summary.get("units", {}).get(name, ""))

    def reference(self, name: str) -> pd.DataFrame | None:
        """Gives each episode's metrics in another run that the command made, such as "expert", if it made that one."""
        references = self.table("references") if self.has("references") else pd.DataFrame()
        return references.loc[[name]].set_index("episode") if name in references.index else None

    @cached_property
    def episodes(self) -> pd.DataFrame:
        return self.table("episodes")

    @cached_property
    def steps(self) -> pd.DataFrame:
        return self.table("steps")

    @cached_property
    def outputs(self) -> pd.DataFrame:
        """Indexed by the nodes' labels."""
        return self.table("outputs")

    @cached_property
    def messages(self) -> pd.DataFrame:
        return self.table("messages").reset_index()

    @cached_property
    def results(self) -> pd.DataFrame:
        """A sweep's row for each combination and episode. The swept keys hold their labels, as text."""
        return self.table("results").reset_index()

    @cached_property
    def labels(self) -> list[str]:
        """The label of each node number in the record."""
        path = self.folder / "record" / "labels.json"
        return (
            json.loads(path.read_bytes())
            if "record/labels.json" in self._files
            else list(map(str, range(self.summary["graph"]["nodes"])))
        )

    @cached_property
    def positions(self) -> np.ndarray | None:
        """[nodes, 2], where a fixed graph has them."""
        path = self.folder / "record" / "positions.npy"
        return np.load(path) if "record/positions.npy" in self._files else None

    @cached_property
    def links(self) -> np.ndarray | None:
        """The pairs [2, pairs] of recorded nodes that a fixed graph links, in either direction."""
        return np.load(self.folder / "record" / "links.npy") if "record/links.npy" in self._files else None

    def incidents(self, episode: int | None = None) -> list[Incident]:
        """Gives what struck a recorded episode, or with none what struck all episodes in the same steps."""
        entries = json.loads((self.folder / INCIDENTS).read_bytes()) if INCIDENTS in self._files else []
        if episode is None and entries:
            episode = entries[0]["episode"]
            entries = [entry for entry in entries if not entry["is_random"] or self.summary["episodes"] == 1]
        return [Incident(**entry) for entry in entries if entry.pop("episode") == episode]

    @property
    def weights(self) -> Path:
        """The weights file of a training."""
        return self.folder / "weights.safetensors"

    def has(self, name: str) -> bool:
        """Whether the run wrote `name`.csv. A user's file of that name does not count."""
        return f"{name}.csv" in self._files

    def table(self, name: str) -> pd.DataFrame:
        """The file `name`.csv, indexed by its first column."""
        if not self.has(name):
            raise InputError(f"{self.folder}: this run wrote no {name}.csv")
        labels = dict.fromkeys(("node", "sender", "receiver", "run", *self.summary.get("axes", ())), from_cell)
        options: dict[str, Any] = {"converters": labels, "keep_default_na": False, "na_values": [""]}
        if ROUNDS_NUMBERS:
            options["float_precision"] = "round_trip"
        table = pd.read_csv(self.folder / f"{name}.csv", **options)
        return table.set_index(table.columns[0])

    def record(self, kind: Literal["states", "shared", "fates"], episode: int | None = None) -> dict[str, np.ndarray]:
        """The recorded columns, of one episode or of all. Empty if nothing was recorded."""
        parts = []
        for path in sorted(fnmatch.filter(self._files, f"record/{kind}-*.npz")):
            with np.load(self.folder / path) as file:
                rows = slice(None) if episode is None else file["episode"] == episode
                parts.append({name: file[name][rows] for name in file})
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} if parts else {}

    @cached_property
    def drawings(self) -> list[dict[str, Any]]:
        """What was drawn in the recorded episodes: the `shapes` that stand from each `step` of an `episode` on."""
        paths = sorted(fnmatch.filter(self._files, "record/drawings-*.json"))
        drawings = [drawing for path in paths for drawing in json.loads((self.folder / path).read_bytes())]
        last: dict[int, list[dict[str, Any]]] = {}
        for drawing in drawings:  # a shape that has not changed is written as None
            episode = drawing["episode"]
            drawing["shapes"] = [shape or last[episode][place] for place, shape in enumerate(drawing["shapes"])]
            last[episode] = drawing["shapes"]
        return drawings

    @cached_property
    def _files(self) -> set[str]:
        """The files that the run wrote, and that are still there."""
        return {name for name in read_manifest(self.folder) if (self.folder / name).exists()}


def to_cells(labels: Sequence[str]) -> np.ndarray:
    """Labels for a CSV file. One that a spreadsheet would run as a formula, such as `=A1`, gains an apostrophe."""
    return np.array([f"'{label}" if FORMULA.match(label) else label for label in labels], dtype=object)


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell
