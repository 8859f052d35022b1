"""Turns the measurements of a K7 file into one delivery for each link and time.

Line 1 of such a file is JSON. In a file of bursts, a sender transmits some packets on one channel and each node that
heard any gets a row, so a link that delivered nothing has no row. Other files log each link at its own times.
"""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sim.readers.files import error
from sim.readers.tables.columns import find_column
from sim.readers.tables.table import Table

MAX_CHANNELS = 256
MAX_ROWS = 50_000_000
USUAL_PACKETS = 100  # in a burst, where the file does not say
UNKNOWN_CHANNEL = -1
ANY_NODE = -1  # an empty end, in a row that was measured over all neighbours


def split_settings(path: Path, text: str) -> tuple[dict[str, Any] | None, str]:
    """Returns a K7 file's line of JSON, or None for a plain table, and the text with that line left blank."""
    first = re.match(r"\s*(\{.*)", text)
    if not first:
        return None, text
    try:
        return json.loads(first[1]), text[: first.start(1)] + text[first.end() :]
    except (ValueError, RecursionError) as cause:
        raise error(path, 1, f"a K7 trace starts with a line of JSON, and this is malformed: {cause}") from cause


def on_channel(table: Table, rows: pd.DataFrame, channel: int | None) -> pd.DataFrame:
    """Gives the rows a column `channel`, and keeps those of the chosen one. A row with none counts for any channel."""
    column = find_column(table.names, ["channel"])
    written = np.full(len(rows), np.nan) if column is None else table.read([], [column], gaps=True).numbers[:, 0]
    rows = rows.assign(channel=np.nan_to_num(written, nan=UNKNOWN_CHANNEL))
    channels = np.unique(rows["channel"])
    if len(channels) > MAX_CHANNELS:
        raise error(table.path, None, f"it has {len(channels):,} channels, and the limit is {MAX_CHANNELS}")
    if channel is None:
        return rows
    if channel not in channels and UNKNOWN_CHANNEL not in channels:
        raise error(table.path, None, f"no channel {channel}; it has {', '.join(f'{c:g}' for c in channels[:40])}")
    return rows[rows["channel"].isin([channel, UNKNOWN_CHANNEL])].assign(channel=channel)


def burst_seconds(table: Table, settings: dict[str, Any]) -> float:
    """Returns how far apart in time the rows of one burst may be, since a receiver may hear only its last packet."""
    interval_ms = settings.get("interframe_duration")
    if not isinstance(interval_ms, int | float) or not 0 <= interval_ms < 1e9:
        return 0.0
    column = find_column(table.names, ["txcount"])
    counts = np.zeros(0) if column is None else table.read([], [column], gaps=True).numbers
    stated = settings.get("tx_count")
    packets = np.nanmax(counts, initial=0) or (stated if isinstance(stated, int) and stated < 1e9 else USUAL_PACKETS)
    return float(packets * interval_ms / 1000 + 1)  # times are cut to whole seconds


def shows_bursts(rows: pd.DataFrame, seconds: float) -> bool:
    """Tells whether a missing row means that nothing was delivered.

    It does if no row gives a zero, and at least half lie in bursts: rows of one sender and channel for several
    receivers, within `seconds`, and with a longer silence before and after. A sender with one receiver shows nothing.
    """
    if (rows["delivery"] == 0).any():
        return False
    rows = rows[rows.groupby("sender")["receiver"].transform("nunique") > 1].sort_values(["sender", "channel", "time"])
    pause = rows.groupby(["sender", "channel"])["time"].diff()
    groups = rows.groupby((pause.isna() | (pause > seconds)).cumsum())
    is_short = groups["time"].max() - groups["time"].min() <= seconds
    in_bursts = groups.size()[is_short & (groups["receiver"].nunique() > 1)].sum()
    return bool(0 < len(rows) <= 2 * in_bursts)


def with_silences(path: Path, rows: pd.DataFrame, seconds: float) -> pd.DataFrame:
    """Gives every node that ever heard a sender a row at each of its bursts, with the mean over the channels."""
    rows = rows.sort_values(["sender", "channel", "time"])
    rows["time"] = _burst_starts(rows, seconds)
    senders = rows.groupby("sender")
    if (senders["time"].nunique() * senders["receiver"].nunique()).sum() > MAX_ROWS:
        raise error(path, None, f"the limit is {MAX_ROWS:,} rows with zeros filled in")
    return pd.concat([_average_channels(own).assign(sender=sender) for sender, own in senders], ignore_index=True)


def latest_means(rows: pd.DataFrame) -> pd.DataFrame:
    """Gives each link, at each of its own rows, the mean of its latest delivery on every channel so far."""
    rows = rows.sort_values(["sender", "receiver", "time"], kind="stable")
    before = rows.groupby(["sender", "receiver", "channel"])["delivery"].shift()
    changes = rows.assign(total=rows["delivery"] - before.fillna(0), channels=before.isna())
    sums = changes.groupby(["sender", "receiver"])[["total", "channels"]].cumsum()
    rows = rows.assign(delivery=(sums["total"] / sums["channels"]).round(12).clip(0, 1))
    return rows.drop(columns="channel").drop_duplicates(["sender", "receiver", "time"], keep="last")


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
