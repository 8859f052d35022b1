"""Reads measured link traces, which say how well each link delivered over time.

A trace is a plain table, or a K7 file. In a K7 file, line 1 is JSON. A sender transmits a burst of packets on one
channel, and each node that heard any of them gets a row, so a link that delivered nothing has no row.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sim.readers.files import error, read_utf8
from sim.readers.tables.cells import is_number
from sim.readers.tables.columns import DELIVERY, RECEIVER, SENDER, TIME, find_column
from sim.readers.tables.table import Table

MAX_CHANNELS = 256
MAX_ROWS = 50_000_000


@dataclass(frozen=True)
class LinkTrace:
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


def read_trace(path: Path, channel: int | None = None) -> LinkTrace:
    """Reads a table of time, sender, receiver and delivery, or a K7 file on one `channel` or averaged over all."""
    settings, text = _split_k7_settings(path, read_utf8(path))
    table = Table(path, text)
    time, sender, receiver, delivery = _find_columns(table)
    nodes, labels, numbers = table.read([sender, receiver], [delivery])
    table.refuse_numbers((numbers < 0) | (numbers > 1), [delivery], "{} is not a probability, from 0 to 1")
    rows = pd.DataFrame(
        {"sender": nodes[:, 0], "receiver": nodes[:, 1], "time": table.read_seconds(time), "delivery": numbers[:, 0]}
    )
    if settings is not None:
        rows = _fill_in_bursts(table, settings, rows, channel)
    elif channel is not None:
        raise error(path, None, "only a K7 trace has channels to choose from")
    rows = rows.drop_duplicates()
    conflicts = rows.index[rows.duplicated(["sender", "receiver", "time"])]
    if len(conflicts):
        raise table.error(conflicts[0], delivery, "this link has another delivery at the same time; keep one")
    rows = rows.sort_values(["sender", "receiver", "time"])
    return LinkTrace(labels, **{name: rows[name].to_numpy() for name in rows.columns})


def _find_columns(table: Table) -> list[int]:
    """Finds the columns of time, sender, receiver and delivery by name, or in this order if there are just four."""
    in_order = [0, 1, 2, 3]
    if table.width == 4 and is_number(table.head[0][3]):
        return in_order
    names = table.take_header()
    wanted = (TIME, SENDER, RECEIVER, DELIVERY)
    found = [find_column(names, choices) for choices in wanted]
    if None not in found:
        return [column for column in found if column is not None]
    if table.width == 4 and found[3] == 3 and all(column in (None, usual) for usual, column in enumerate(found)):
        return in_order
    reason = f"no column '{wanted[found.index(None)][0]}'; a trace has time, sender, receiver and delivery"
    raise error(table.path, table.first_line, reason)


def _split_k7_settings(path: Path, text: str) -> tuple[dict[str, Any] | None, str]:
    """Returns a K7 file's line of JSON, or None for a plain table, and the text with that line left blank."""
    first = re.match(r"\s*(\{.*)", text)
    if not first:
        return None, text
    try:
        return json.loads(first[1]), text[: first.start(1)] + text[first.end() :]
    except (ValueError, RecursionError) as cause:
        raise error(path, 1, f"a K7 trace starts with a line of JSON, and this is malformed: {cause}") from cause


def _fill_in_bursts(table: Table, settings: dict[str, Any], rows: pd.DataFrame, channel: int | None) -> pd.DataFrame:
    """Turns the rows of a K7 file into a row at each of a sender's bursts for every node that ever heard it."""
    column = find_column(table.names, ["channel"])
    if column is None:
        raise error(table.path, table.first_line, "a K7 trace needs a column 'channel'")
    rows = rows.assign(channel=table.read([], [column]).numbers[:, 0])
    channels = np.unique(rows["channel"])
    if channel is not None:
        if channel not in channels:
            raise error(table.path, None, f"no channel {channel}; it has {', '.join(f'{c:g}' for c in channels[:40])}")
        rows = rows[rows["channel"] == channel]
    rows = rows.sort_values(["sender", "channel", "time"])
    rows["time"] = _burst_starts(rows, _burst_seconds(table, settings))
    senders = rows.groupby("sender")
    filled_rows = (senders["time"].nunique() * senders["receiver"].nunique()).sum()
    if len(channels) > MAX_CHANNELS or filled_rows > MAX_ROWS:
        reason = f"the limits are {MAX_CHANNELS} channels and {MAX_ROWS:,} rows with zeros filled in"
        raise error(table.path, None, reason)
    return pd.concat([_average_channels(own).assign(sender=sender) for sender, own in senders], ignore_index=True)


def _burst_seconds(table: Table, settings: dict[str, Any]) -> float:
    """Returns how far apart in time the rows of one burst may be, since a receiver may hear only its last packet."""
    column = find_column(table.names, ["txcount"])
    interval_ms = settings.get("interframe_duration")
    if column is None or not isinstance(interval_ms, int | float) or not 0 <= interval_ms < 1e9:
        return 0.0
    packets = float(table.read([], [column]).numbers.max())
    return packets * interval_ms / 1000 + 1  # times are cut to whole seconds


def _burst_starts(rows: pd.DataFrame, seconds: float) -> list[float]:
    """Returns the time at which each row's burst began. The rows are sorted by sender, channel and time."""
    starts = []
    burst = None
    start = 0.0
    heard: set[int] = set()
    for sender, channel, receiver, time in rows[["sender", "channel", "receiver", "time"]].itertuples(index=False):
        if (sender, channel) != burst or time > start + seconds or (receiver in heard and time > start):
            burst = (sender, channel)
            start = time
            heard = set()
        heard.add(receiver)
        starts.append(start)
    return starts


def _average_channels(rows: pd.DataFrame) -> pd.DataFrame:
    """Gives each of one sender's links, at each burst, the mean of the latest burst on every channel so far."""
    times, time_index = np.unique(rows["time"], return_inverse=True)
    receivers, receiver_index = np.unique(rows["receiver"], return_inverse=True)
    channels = rows["channel"].to_numpy()
    delivery = rows["delivery"].to_numpy()
    total = np.zeros((len(times), len(receivers)))
    channels_measured = np.zeros((len(times), 1))
    for channel in np.unique(channels):
        own = channels == channel
        bursts, burst_index = np.unique(time_index[own], return_inverse=True)
        values = np.zeros((1 + len(bursts), len(receivers)))  # row 0 holds before the channel's first burst
        values[1 + burst_index, receiver_index[own]] = delivery[own]
        latest = np.searchsorted(bursts, np.arange(len(times)), side="right")
        total += values[latest]
        channels_measured[latest > 0] += 1
    mean = (total / channels_measured).ravel()
    return pd.DataFrame(
        {"receiver": np.tile(receivers, len(times)), "time": times.repeat(len(receivers)), "delivery": mean}
    )
