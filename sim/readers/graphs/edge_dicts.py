"""The edge lists that `networkx.write_edgelist` writes by default: `a b {'weight': 0.5}`."""

import re
from pathlib import Path

from sim.readers.files import error

_ROW = re.compile(rb"(?m)^([^#{\r\n]+)([ \t,;])\{(?:'[^\r\n]*)?\}(?=\r?$)")


def has_dicts(data: bytes) -> bool:
    return _ROW.search(data[:4096]) is not None


def unwrap_dicts(path: Path, data: bytes, weight: str | None) -> bytes:
    """Put the weight in place of each row's dictionary, which is searched and never evaluated."""
    if not has_dicts(data):
        return data
    name = (weight or "weight").encode()
    entry = re.compile(b"'" + re.escape(name) + rb"': (?:np\.\w+\()?([^,)}]+)")
    if weight and weight.lower() != "none" and not entry.search(data):
        raise error(path, None, f"no link has an attribute '{weight}'")
    if not entry.search(data):
        return _ROW.sub(rb"\1", data)

    def unwrap(row: re.Match[bytes]) -> bytes:
        found = entry.search(row[0], row.end(2) - row.start())
        return row[1] + row[2] + (found[1] if found else b"1")

    return _ROW.sub(unwrap, data)
