"""Reads a user's file as text, and makes the errors that point into it."""

import gzip
import zlib
from pathlib import Path

from sim.errors import InputError

MAX_UNPACKED = 2**30
MAX_NODES = 5_000_000  # for a size that a source only declares; every node costs a label, even an isolated one
_NOT_UTF8 = "this is not UTF-8 text; save the file as UTF-8"


def error(path: Path | str, line: int | None, reason: str) -> InputError:
    """Makes the error for a fault in a file. `line` is None where the fault has no single line."""
    return InputError(f"{path}, line {line}: {reason}" if line else f"{path}: {reason}")


def quoted(text: object) -> str:
    """Puts a piece of a file in quotes, cut to a length that fits in a message."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def line_at(text: str, offset: int) -> int:
    """Returns the number of the line, from 1, that holds the character at `offset`."""
    return text.count("\n", 0, offset) + 1


def ending(path: Path) -> str:
    """Returns the ending that tells a file's format: `.csv` for `edges.CSV` and for `edges.csv.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_utf8(path: Path) -> str:
    """Returns the text of a file, which may be gzipped, with Unix line endings and no byte-order mark."""
    try:
        text = _read_bytes(path).decode("utf-8-sig")
    except (OSError, EOFError, zlib.error) as cause:
        raise error(path, None, f"cannot be read: {getattr(cause, 'strerror', None) or cause}") from cause
    except UnicodeDecodeError as cause:
        raise error(path, cause.object.count(b"\n", 0, cause.start) + 1, _NOT_UTF8) from cause
    if "\0" in text:
        raise error(path, line_at(text, text.index("\0")), _NOT_UTF8)
    if not text or text.isspace():
        raise error(path, None, "the file is empty")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _read_bytes(path: Path) -> bytes:
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    with gzip.open(path) as packed:
        data = packed.read(MAX_UNPACKED + 1)
    if len(data) > MAX_UNPACKED:
        raise error(path, None, "unpacks to more than 1 GiB; unpack it first")
    return data
