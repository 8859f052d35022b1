"""Reads a sparse adjacency matrix from scipy's .npz format, and saves a graph in it."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from sim.graph import Graph
from sim.readers.files import MAX_NODES
from sim.readers.graph_spec import GraphSpec
from sim.readers.graphs.assembly import from_matrix
from sim.readers.graphs.source import GraphSource

MAX_UNPACKED_NPZ = 2**32


def read_npz(source: GraphSource) -> Graph:
    """Reads the file of `scipy.sparse.save_npz`, with the labels and positions that `write_graph` adds to it."""
    try:
        with zipfile.ZipFile(source.path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_NPZ:
                raise ValueError("it unpacks to more than 4 GiB")
        with np.load(source.path, allow_pickle=False) as arrays:
            nodes, columns = map(int, arrays["shape"])
            if nodes != columns or nodes > MAX_NODES:
                raise ValueError(f"it is {nodes} by {columns}, and must be square with at most {MAX_NODES:,} nodes")
            labels = json.loads(arrays["labels"].tobytes()) if "labels" in arrays else range(nodes)
            positions = arrays["positions"].astype(np.float64).reshape(nodes, 2) if "positions" in arrays else None
            unit_km = float(arrays["unit_km"]) if "unit_km" in arrays else None
        labels = [str(label) for label in labels]
        matrix = sparse.load_npz(source.path)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)  # scipy trusts the indices from here on
        if not len(labels) == len(set(labels)) == nodes or matrix.dtype.kind not in "biuf":
            raise ValueError("it needs real weights, and one distinct label per node")
    except Exception as cause:  # zipfile, zlib, numpy and scipy each have their own errors for a damaged archive
        raise source.error(None, f"not a saved sparse matrix: {cause}") from cause
    return replace(from_matrix(source, labels, matrix), positions=positions, unit_km=unit_km)


def write_graph(graph: Graph, path: Path) -> GraphSpec:
    """Saves a graph without loss at `path`, whose usual ending is .npz, and returns the section that reads it back."""
    arrays: dict[str, Any] = {
        "format": b"csr",
        "shape": graph.matrix.shape,
        "data": graph.matrix.data,
        "indices": graph.matrix.indices,
        "indptr": graph.matrix.indptr,
        "labels": np.frombuffer(json.dumps(list(graph.labels)).encode(), np.uint8),
    }
    if graph.positions is not None:
        arrays["positions"] = graph.positions
    if graph.unit_km is not None:
        arrays["unit_km"] = graph.unit_km
    with path.open("wb") as file:
        np.savez(file, **arrays)
    return GraphSpec(file=path, format="npz")
