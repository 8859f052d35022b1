"""Tells whether saved work is still that of a scenario."""

import hashlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel

from sim.readers.graph_spec import GraphSpec
from sim.readers.graphs import read_graph
from sim.runs.summary import version
from sim.scenario.schema import Scenario


def fingerprint(scenario: Scenario, *ignored: str) -> str:
    """Changes with any key but the `ignored` ones, with the contents of any input, and with the release."""
    what = scenario.model_dump_json(exclude={"description", *ignored})
    digest = hashlib.sha256(f"{version('gnn-sim')} {what}".encode())
    for path in scenario.files():
        digest.update(_contents(path, (status := path.stat()).st_size, status.st_ctime_ns))
    for spec in _graphs_in_memory(scenario):
        graph = read_graph(spec)
        digest.update(repr(list(graph.labels)).encode())
        for array in (graph.matrix.indptr, graph.matrix.indices, graph.matrix.data, graph.positions):
            digest.update(b"" if array is None else array.tobytes())
    return digest.hexdigest()[:20]


@lru_cache(maxsize=64)
def _contents(path: Path, size: int, changed: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _graphs_in_memory(value: object) -> Iterator[GraphSpec]:
    if isinstance(value, GraphSpec):
        yield from [value] * value.in_memory
    elif isinstance(value, BaseModel | list):
        for item in value if isinstance(value, list) else vars(value).values():
            yield from _graphs_in_memory(item)
