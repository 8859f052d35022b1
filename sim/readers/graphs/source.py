"""Holds a graph's source while the reader of its format works on it."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from sim.errors import InputError
from sim.readers.files import error, read_utf8
from sim.readers.graph_spec import GraphSpec
from sim.readers.tables.cells import is_number
from sim.readers.tables.table import Table


@dataclass
class GraphSource:
    """The file, generator or object that a graph is being read from. Readers note in `facts` how they understood it."""

    spec: GraphSpec
    seed: int = 0
    facts: list[str] = field(default_factory=list)

    @property
    def path(self) -> Path:
        assert self.spec.file is not None
        return self.spec.file

    @property
    def unweighted(self) -> bool:
        """Whether the user asked, with `weight: none`, that every link weigh 1."""
        return (self.spec.weight or "").lower() == "none"

    @property
    def named_weight(self) -> str | None:
        """The column or attribute of weights, if the user named one."""
        return None if self.unweighted else self.spec.weight

    @cached_property
    def text(self) -> str:
        return read_utf8(self.path)

    @cached_property
    def table(self) -> Table:
        """The file as a table, which is opened once to tell the format and to read it."""
        return self.open_table(self.text)

    def open_table(self, text: str) -> Table:
        """Opens `text` as the file's table, and notes its layout among the facts."""
        table = Table(self.path, text)
        self.facts += table.describe()
        return table

    def has_header(self) -> bool:
        """Tells whether the table's first row names its columns: as the key says, or else if it holds no number."""
        if self.spec.header is not None:
            return self.spec.header
        return not any(map(is_number, self.table.head[0]))

    def refuse_named_weight(self, reason: str) -> None:
        """Refuses a `weight` key for a format that has no column or attribute to choose."""
        if self.named_weight:
            raise self.error(None, f"weight: {self.named_weight} does not apply; {reason}")

    def error(self, line: int | None, reason: str) -> InputError:
        """Makes the error for a fault in this source, whether or not it is a file."""
        name = f"graph generator {self.spec.generator}" if self.spec.generator else "the graph given from Python"
        return error(self.spec.file or name, line, reason)
