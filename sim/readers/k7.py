"""What is particular to K7 traces: a first line of JSON, channels, and no row for a link that delivered nothing.

A sender transmits a burst of packets on one channel, and each node that heard any of them gets a row.
"""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sim.readers.files import error
from sim.readers.tables.columns import find
from sim.readers.tables.table import Table

MAX_CHANNELS = 256
MAX_ROWS = 50_000_000


def split_settings(path: Path, data: bytes) -> tuple[dict[str, Any] | None, bytes]:
    """The JSON of line 1, or None for a plain table; and the data with that line blank."""
    if not (first := re.match(rb"\s*(\{[^\r\n]*)", data)):
        return None, data
    try:
        return json.loads(first[1]), data[: first.start(1)] + data[first.end() :]
    except (ValueError, RecursionError) as cause:
        raise error(path, 1, f"a K7 trace starts with a line of JSON, and this is malformed: {cause}") from cause


def fill_in(table: Table, settings: dict[str, Any], rows: pd.DataFrame, channel: int | None) -> pd.DataFrame:
    """A row at each of a sender's bursts for every node that ever heard it: sender, receiver, time, delivery.

    The delivery is the mean, over the channels measured so far, of the latest burst on each.
    """
    if (column := find(table.names, ["channel"])) is None:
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
    if len(channels) > MAX_CHANNELS or (senders["time"].nunique() * senders["receiver"].nunique()).sum() > MAX_ROWS:
        raise error(
            table.path, None, f"the limits are {MAX_CHANNELS} channels and {MAX_ROWS:,} rows with zeros filled in"
        )
    return pd.concat([_over_channels(own).assign(sender=sender) for sender, own in senders], ignore_index=True)


def _burst_seconds(table: Table, settings: dict[str, Any]) -> float:
    """A row bears the time at which its receiver first heard the burst, which may be as late as the last packet."""
    column, interval = find(table.names, ["txcount"]), settings.get("interframe_duration")
    if column is None or not isinstance(interval, int | float) or not 0 <= interval < 1e9:
        return 0.0
    return float(table.read([], [column]).numbers.max()) * interval / 1000 + 1  # times are cut to whole seconds


def _burst_starts(rows: pd.DataFrame, seconds: float) -> list[float]:
    """For rows sorted by sender, channel and time: when the burst of each began."""
    starts, heard = [], set[int]()
    burst, start = None, 0.0
    for sender, channel, receiver, time in zip(
        *(rows[name].tolist() for name in ("sender", "channel", "receiver", "time")), strict=True
    ):
        if (sender, channel) != burst or time > start + seconds or (receiver in heard and time > start):
            burst, start, heard = (sender, channel), time, set()
        heard.add(receiver)
        starts.append(start)
    return starts


def _over_channels(rows: pd.DataFrame) -> pd.DataFrame:
    """One sender's rows, with the zeros filled in and the channels averaged."""
    times, at = np.unique(rows["time"], return_inverse=True)
    receivers, who = np.unique(rows["receiver"], return_inverse=True)
    channels, delivery = rows["channel"].to_numpy(), rows["delivery"].to_numpy()
    total, measured = np.zeros((len(times), len(receivers))), np.zeros((len(times), 1))
    for channel in np.unique(channels):
        own = channels == channel
        bursts, burst = np.unique(at[own], return_inverse=True)
        values = np.zeros((1 + len(bursts), len(receivers)))  # row 0: before the channel's first burst
        values[1 + burst, who[own]] = delivery[own]
        latest = np.searchsorted(bursts, np.arange(len(times)), side="right")
        total += values[latest]
        measured[latest > 0] += 1
    mean = (total / measured).ravel()
    return pd.DataFrame(
        {"receiver": np.tile(receivers, len(times)), "time": times.repeat(len(receivers)), "delivery": mean}
    )
