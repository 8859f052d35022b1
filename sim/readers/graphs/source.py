"""A graph's source while it is being read."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sim.errors import InputError
from sim.readers.files import error, read_utf8
from sim.readers.graph_spec import GraphSpec
from sim.readers.graphs.edge_dicts import unwrap_dicts
from sim.readers.tables.layout import SEPARATORS

if TYPE_CHECKING:
    from sim.readers.tables.table import Table


@dataclass
class Source:
    """What every format's reader is handed. The file is read once; `facts` collects how it was understood."""

    spec: GraphSpec
    seed: int = 0
    facts: list[str] = field(default_factory=list)

    @property
    def path(self) -> Path:
        assert self.spec.file is not None
        return self.spec.file

    @property
    def unweighted(self) -> bool:
        return (self.spec.weight or "").lower() == "none"

    @property
    def named_weight(self) -> str | None:
        return None if self.unweighted else self.spec.weight

    def refuse_named_weight(self, reason: str) -> None:
        if self.named_weight:
            raise self.error(None, f"weight: {self.named_weight} does not apply; {reason}")

    @cached_property
    def data(self) -> bytes:
        return read_utf8(self.path).encode()

    @cached_property
    def table(self) -> Table:
        from sim.readers.tables.table import Table  # only now, since pandas is slow to import

        table = Table(self.path, unwrap_dicts(self.path, self.data, self.spec.weight).decode())
        self.facts.append(f"separator: {SEPARATORS[table.separator]}")
        if table.comments:
            self.facts.append(f"comment lines skipped: {len(table.comments)}")
        if table.title_rows:
            self.facts.append(f"title skipped: the table starts on line {table.first_line}")
        return table

    def error(self, line: int | None, reason: str) -> InputError:
        name = f"graph generator {self.spec.generator}" if self.spec.generator else "the graph given from Python"
        return error(self.spec.file or name, line, reason)
