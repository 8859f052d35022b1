"""A table's column of times."""

import re

import numpy as np
import pandas as pd

from sim.readers.files import error, quoted
from sim.readers.tables.cells import parse_numbers
from sim.readers.tables.columns import is_number
from sim.readers.tables.table import Table

_OTHER_UNIT = re.compile(r"[\W_]([mµun]s|\w+seconds|min|minutes|h|hours|days)\W*$", re.IGNORECASE)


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
