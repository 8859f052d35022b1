"""Measured link traces: how well each link delivered, over time."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sim.graph import Graph
from sim.readers import k7
from sim.readers.cells import parse_numbers
from sim.readers.columns import DELIVERY, RECEIVER, SENDER, TIME, find, is_number
from sim.readers.files import error, quoted, read_utf8
from sim.readers.links import assemble
from sim.readers.source import Source
from sim.readers.table import Table

_OTHER_UNIT = re.compile(r"[\W_]([mµun]s|\w+seconds|min|minutes|h|hours|days)\W*$", re.IGNORECASE)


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
    return _parse(path, read_utf8(path), channel)


def read_trace_graph(source: Source) -> Graph:
    """The directed links that ever delivered, each of weight 1."""
    source.refuse_named_weight("a trace's links all weigh 1, unless it is read with format: edges")
    trace = _parse(source.path, source.data, None)
    heard = trace.delivery > 0
    source.facts.append(f"duration: {trace.time.max():g} s")
    return assemble(Source(source.spec), trace.labels, trace.sender[heard], trace.receiver[heard], None, directed=True)


def _parse(path: Path, data: bytes, channel: int | None) -> Trace:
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


def read_seconds(table: Table, column: int) -> np.ndarray:
    """[rows], from the earliest. A date-time without an offset is taken as UTC."""
    if table.names and _OTHER_UNIT.search(table.names[column]):
        raise error(table.path, table.first_line, f"{quoted(table.names[column])} is not in seconds; convert it")
    codes, texts, _ = table.read([column])
    if is_number(texts[0]):
        cells = np.array(texts, dtype=object)[codes]
        seconds = parse_numbers(cells, table.separator, lambda row, _, why: table.error(row, column, why))[:, 0]
        return seconds - seconds.min()
    dated = [text if text[:4].isdecimal() else "" for text in texts]  # pandas would read 'now'
    moments = pd.to_datetime(dated, format="ISO8601", utc=True, errors="coerce")
    for index in np.flatnonzero(moments.isna()):
        reason = f"{quoted(texts[index])} is neither seconds nor an ISO date-time such as 2024-03-01T12:00:00"
        raise table.error(int(np.argmax(codes[:, 0] == index)), column, reason)
    return (moments - moments.min()).total_seconds().to_numpy()[codes[:, 0]]
