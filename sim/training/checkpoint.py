"""A training's state, in one file that is replaced whole."""

import hashlib
import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch

from gnn.inbox import Fields
from sim.errors import InputError
from sim.graph import Graph
from sim.runs.folder import CHECKPOINT
from sim.scenario.schema import Scenario

FORMAT = 1


class Checkpoint:
    """Holds named groups of tensors and the history so far. It belongs to one scenario, with its input files."""

    def __init__(self, folder: Path, scenario: Scenario, graph: Graph | None) -> None:
        self.path = folder / CHECKPOINT
        what = scenario.model_dump_json(include={"seed", "dtype", "world", "controller", "links", "train"})
        digest = hashlib.sha256(f"{FORMAT} {what}".encode())
        if graph is not None:  # it may have come from Python, and not from a file
            for array in (graph.matrix.indptr, graph.matrix.indices, graph.matrix.data):
                digest.update(array.tobytes())
        for path in scenario.files():
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        self.fingerprint = digest.hexdigest()

    def save(self, groups: dict[str, Fields], history: list[dict[str, Any]]) -> None:
        tensors = {f"{group}/{name}": t.clone() for group, fields in groups.items() for name, t in fields.items()}
        metadata = {"fingerprint": self.fingerprint, "history": json.dumps(history)}
        partial = self.path.with_name(".checkpoint.partial")
        partial.write_bytes(safetensors.torch.save(tensors, metadata))
        partial.replace(self.path)

    def load(self, overwrite: bool) -> tuple[dict[str, Fields], list[dict[str, Any]]] | None:
        """None if there is nothing to go on from. With `overwrite`, a checkpoint that does not fit counts as none."""
        if not self.path.exists():
            return None
        groups: dict[str, Fields] = {}
        try:
            with safetensors.safe_open(self.path, "pt") as file:
                metadata = file.metadata() or {}
                if metadata.get("fingerprint") == self.fingerprint:
                    for key in file.keys():  # noqa: SIM118
                        group, name = key.split("/", 1)
                        groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
                    return groups, json.loads(metadata["history"])
            problem = "is from another scenario, or other input files"
        except safetensors.SafetensorError:
            problem = "is damaged"
        if overwrite:
            return None
        raise InputError(f"{self.path}: {problem}; name another folder, or start afresh with --overwrite")
