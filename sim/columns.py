"""Tables as named numpy columns, in which runs record their states and messages."""

from collections.abc import Sequence

import numpy as np

Table = dict[str, np.ndarray]
"""Columns of equal length."""


def stacked(tables: Sequence[Table]) -> Table:
    """Puts tables below each other."""
    tables = [table for table in tables if table]
    if len(tables) < 2:
        return tables[0] if tables else {}
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def taken(table: Table, rows: np.ndarray) -> Table:
    return {name: column[rows] for name, column in table.items()}


def interleaved(tables: Sequence[Table], *keys: str) -> Table:
    """Merges tables that are each sorted by the columns `keys`. Rows with equal keys keep their order."""
    tables = [table for table in tables if table and len(table[keys[0]])]
    table = stacked(tables)
    if len(tables) < 2:
        return table
    offsets = [table[key] - table[key].min() for key in keys]
    one_key = np.ravel_multi_index(offsets, [offset.max() + 1 for offset in offsets])
    return taken(table, np.argsort(one_key, kind="stable"))
