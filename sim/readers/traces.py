"""Measured link traces: how well each link delivered, over time."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sim.readers import k7
from sim.readers.files import error, read_utf8
from sim.readers.tables.columns import DELIVERY, RECEIVER, SENDER, TIME, find, is_number
from sim.readers.tables.table import Table
from sim.readers.tables.times import read_seconds


@dataclass(frozen=True)
class Trace:
    """From `time[k]` until its next row, the link from `sender[k]` to `receiver[k]` delivers with `delivery[k]`.

    labels            [nodes], text
    time              [rows], float64 seconds from the file's earliest row
    sender, receiver  [rows], indices in `labels`
    delivery          [rows], probabilities

    Rows are sorted by (sender, receiver, time), and no two share all three.
    """

    labels: list[str]
    time: np.ndarray
    sender: np.ndarray
    receiver: np.ndarray
    delivery: np.ndarray


def read_trace(path: Path, channel: int | None = None) -> Trace:
    """A K7 file, averaged over its channels unless one is given, or a table of time, sender, receiver, delivery."""
    return parse_trace(path, read_utf8(path), channel)


def parse_trace(path: Path, data: bytes, channel: int | None) -> Trace:
    settings, data = k7.split_settings(path, data)
    table = Table(path, data)
    time, sender, receiver, delivery = _columns(table)
    nodes, labels, numbers = table.read([sender, receiver], [delivery])
    for row in np.flatnonzero((numbers < 0) | (numbers > 1)):
        raise table.error(int(row), delivery, f"{numbers[row, 0]:g} is not a probability, from 0 to 1")
    rows = pd.DataFrame(
        {"sender": nodes[:, 0], "receiver": nodes[:, 1], "time": read_seconds(table, time), "delivery": numbers[:, 0]}
    )
    if settings is not None:
        rows = k7.fill_in(table, settings, rows, channel)
    elif channel is not None:
        raise error(path, None, "only a K7 trace has channels to choose from")
    rows = rows.drop_duplicates()
    for row in rows.index[rows.duplicated(["sender", "receiver", "time"])]:
        raise table.error(row, delivery, "this link has another delivery at the same time; keep one")
    rows = rows.sort_values(["sender", "receiver", "time"])
    return Trace(labels, *(rows[name].to_numpy() for name in ("time", "sender", "receiver", "delivery")))


def _columns(table: Table) -> list[int]:
    """Those of time, sender, receiver and delivery: by name, or in this order where there are just four."""
    if table.width == 4 and is_number(table.head[0][3]):
        return [0, 1, 2, 3]
    names = table.take_header()
    wanted = (TIME, SENDER, RECEIVER, DELIVERY)
    found = [find(names, choices) for choices in wanted]
    known = [column for column in found if column is not None]
    if len(known) == 4:
        return known
    if table.width == 4 and found[3] == 3 and all(column in (None, usual) for usual, column in enumerate(found)):
        return [0, 1, 2, 3]
    reason = f"no column '{wanted[found.index(None)][0]}'; a trace has time, sender, receiver and delivery"
    raise error(table.path, table.first_line, reason)
