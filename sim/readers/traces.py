"""Reads measured link traces, which say how well each link delivered over time: plain tables, and K7 files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sim.graph import Graph
from sim.readers import k7
from sim.readers.files import error, read_utf8
from sim.readers.notes import counted, note
from sim.readers.tables.cells import index_labels, is_number
from sim.readers.tables.columns import DELIVERY, RECEIVER, SENDER, TIME, find_column
from sim.readers.tables.table import Table
from sim.readers.tables.times import find_time_columns, read_times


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


def read_trace(
    path: Path,
    channel: int | None = None,
    time_format: str | None = None,
    bursts: bool | None = None,
    graph: Graph | None = None,
) -> LinkTrace:
    """Reads a table of time, sender, receiver and delivery, or a K7 file on one `channel` or averaged over all.

    `bursts` says whether a K7 file leaves out the nodes that heard nothing. Its rows that have an empty end stand for
    links of the `graph`.
    """
    settings, text = k7.split_settings(path, read_utf8(path))
    table = Table(path, text)
    rows, labels, times = _read_rows(table, time_format, is_k7=settings is not None)
    facts = [f"duration: {rows['time'].max():,.6g} s", times]
    if settings is None:
        if channel is not None or bursts is not None:
            raise error(path, None, "only a K7 trace has channels or bursts to choose from")
        rows = _without_repeats(table, rows)
    else:
        if averages := (rows[["sender", "receiver"]] == k7.ANY_NODE).any(axis=1).sum():
            facts.append(f"rows with an empty end, for links that have none of their own: {averages:,}")
        rows, bursts = _from_k7(table, k7.on_channel(table, rows, channel), k7.burst_seconds(table, settings), bursts)
        rows, labels = _spread_averages(rows, labels, graph)
        facts.append(f"channel: {'the mean of all' if channel is None else channel}")
        facts.append("bursts: a node with no row heard nothing" if bursts else "no bursts: a link keeps its last value")
    if rows.empty:
        raise error(path, None, "no row names both ends of a link, or stands for a link of a fixed graph")
    rows = rows.sort_values(["sender", "receiver", "time"])
    note(path, [f"a trace of {counted(len(rows.drop_duplicates(['sender', 'receiver'])), 'directed link')}", *facts])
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
    raise table.header_error(reason)


def _read_rows(table: Table, time_format: str | None, is_k7: bool) -> tuple[pd.DataFrame, list[str], str]:
    """Returns the rows with their nodes as indices, the nodes' labels, and a fact on how the times were read."""
    time, sender, receiver, delivery = _find_columns(table)
    if not is_k7:
        table.read([sender, receiver])  # refuses an empty end
    ends = table.cells[:, [sender, receiver]]
    nodes = np.full(ends.shape, k7.ANY_NODE)
    nodes[ends != ""], labels = index_labels(ends[ends != ""])
    numbers = table.read([], [delivery]).numbers
    table.refuse_numbers((numbers < 0) | (numbers > 1), [delivery], "{} is not a probability, from 0 to 1")
    times = read_times(table, find_time_columns(table.names) or [time], time_format)
    columns = {"sender": nodes[:, 0], "receiver": nodes[:, 1], "time": times.seconds, "delivery": numbers[:, 0]}
    return pd.DataFrame(columns), labels, f"times: {times.read}"


def _without_repeats(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    """Drops the rows that repeat another, and refuses two deliveries for one link and time."""
    rows = rows.drop_duplicates()
    conflicts = rows.index[rows.duplicated(["sender", "receiver", "time"])]
    if len(conflicts):
        reason = "this link has another delivery at the same time; keep one"
        raise error(table.path, table.line(conflicts[0]), reason)
    return rows


def _from_k7(table: Table, rows: pd.DataFrame, seconds: float, bursts: bool | None) -> tuple[pd.DataFrame, bool]:
    """Returns a K7 file's rows with their channels averaged, and whether they were taken as bursts of `seconds`."""
    names_link = (rows[["sender", "receiver"]] != k7.ANY_NODE).all(axis=1)
    if bursts is None:
        bursts = k7.shows_bursts(rows[names_link], seconds)
    if not bursts or not names_link.any():
        return k7.latest_means(rows), False
    parts = [k7.with_silences(table.path, rows[names_link], seconds), k7.latest_means(rows[~names_link])]
    return pd.concat(parts, ignore_index=True), True


def _spread_averages(rows: pd.DataFrame, labels: list[str], graph: Graph | None) -> tuple[pd.DataFrame, list[str]]:
    """Replaces the rows that have an empty end by rows for the graph's links that have none of their own.

    Such a link takes its sender's rows, or else its receiver's, or else those of the whole network.
    """
    ends = ["sender", "receiver"]
    is_open = rows[ends] == k7.ANY_NODE
    parts = [rows[~is_open.any(axis=1)]]
    if graph is None or len(parts[0]) == len(rows):
        return parts[0], labels
    labels = list(dict.fromkeys([*labels, *graph.labels]))
    numbers = pd.Index(labels).get_indexer(pd.Index(graph.labels))
    receivers, senders = graph.matrix.nonzero()
    links = pd.DataFrame({"sender": numbers[senders], "receiver": numbers[receivers]})
    for empty in (["receiver"], ["sender"], ends):
        links = links[~pd.MultiIndex.from_frame(links).isin(pd.MultiIndex.from_frame(parts[-1][ends]))]
        averages = rows[(is_open == np.isin(ends, empty)).all(axis=1)].drop(columns=empty)
        parts.append(links.merge(averages, how="cross" if empty == ends else "inner"))
    return pd.concat(parts, ignore_index=True), labels
