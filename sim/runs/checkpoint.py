"""Unfinished work, in one file that is replaced whole."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from sim.columns import Table
from sim.errors import InputError

FORMAT = 2


class CheckpointFile:
    """Holds named tables of arrays, and some facts. It belongs to the work with this `fingerprint`."""

    def __init__(self, path: Path, fingerprint: str) -> None:
        self.path = path
        self.fingerprint = f"{FORMAT} {fingerprint}"

    def save(self, tables: dict[str, Table], facts: dict[str, Any]) -> None:
        arrays = {f"{group}/{name}": column for group, table in tables.items() for name, column in table.items()}
        metadata = {"fingerprint": self.fingerprint, "facts": json.dumps(facts), "order": json.dumps(list(arrays))}
        partial = self.path.with_suffix(".partial")
        partial.write_bytes(safetensors.numpy.save({k: np.array(a, order="C") for k, a in arrays.items()}, metadata))
        partial.replace(self.path)

    def load(self) -> tuple[dict[str, Table], dict[str, Any]] | None:
        """Gives the tables and the facts, or None if there is no file. Raises InputError if it holds other work."""
        if not self.path.exists():
            return None
        tables: dict[str, Table] = {}
        try:
            with safetensors.safe_open(self.path, "np") as file:
                metadata = file.metadata() or {}
                if metadata.get("fingerprint") == self.fingerprint:
                    for key in json.loads(metadata["order"]):
                        group, name = key.split("/", 1)
                        tables.setdefault(group, {})[name] = np.array(file.get_tensor(key))
                    return tables, json.loads(metadata["facts"])
            problem = "holds unfinished work from another scenario, or other input files"
        except safetensors.SafetensorError:
            problem = "holds unfinished work that is damaged"
        raise InputError(f"{self.path.parents[1]}: {problem}; name another folder, or start afresh with --overwrite")
