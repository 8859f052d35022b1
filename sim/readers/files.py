"""A user's file as UTF-8 bytes, and the errors that point into it."""

import gzip
import zlib
from pathlib import Path

from sim.errors import InputError

MAX_UNPACKED = 2**30
MAX_NODES = 5_000_000  # for a size that a source only declares; every node costs a label, even an isolated one


def error(path: Path | str, line: int | None, reason: str) -> InputError:
    return InputError(f"{path}, line {line}: {reason}" if line else f"{path}: {reason}")


def quoted(text: object) -> str:
    """A piece of the file, cut to a length that fits in a message."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def ending(path: Path) -> str:
    """`.csv` for `edges.CSV` and for `edges.csv.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_utf8(path: Path) -> bytes:
    """The file's content: unpacked, valid UTF-8, and without a byte-order mark."""
    try:
        if path.suffix.lower() == ".gz":
            with gzip.open(path) as packed:
                data = packed.read(MAX_UNPACKED + 1)
            if len(data) > MAX_UNPACKED:
                raise error(path, None, "unpacks to more than 1 GiB; unpack it first")
        else:
            data = path.read_bytes()
        if not data.isascii():  # ASCII is UTF-8 already, and two copies of a large file are worth saving
            data = data.decode("utf-8-sig").encode()
    except (OSError, EOFError, zlib.error) as cause:
        raise error(path, None, f"cannot be read: {getattr(cause, 'strerror', None) or cause}") from cause
    except UnicodeDecodeError as cause:
        line = cause.object.count(b"\n", 0, cause.start) + 1
        raise error(path, line, "this is not UTF-8 text; save the file as UTF-8") from cause
    if b"\0" in data:
        raise error(path, data.count(b"\n", 0, data.index(b"\0")) + 1, "this is not UTF-8 text; save the file as UTF-8")
    if not data or data.isspace():
        raise error(path, None, "the file is empty")
    return data
