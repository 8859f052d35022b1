"""The `world.graph` section of a scenario, which says where a fixed graph comes from."""

import json
import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from sim.readers.units import Unit
from sim.section import Count, InputFile, Positive, Section, refuse

Format = Literal["edges", "matrix", "mtx", "graphml", "gml", "coordinates", "trace", "npz"]
Merge = Literal["sum", "mean", "min", "max"]


def _convert_argument(value: Any) -> Any:
    """Converts a generator's argument, which YAML leaves as text, to plain numbers, truth values and lists."""
    if isinstance(value, dict):
        return {str(key): _convert_argument(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_convert_argument(item) for item in value]
    if isinstance(value, str):
        return _parse_text(value.strip())
    if hasattr(value, "tolist"):
        return _convert_argument(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{value} is not a finite number")
    if value is None or isinstance(value, int | float):
        return value
    raise ValueError(f"an argument is a number, a truth value, text or a list, not a {type(value).__name__}")


def _parse_text(text: str) -> Any:
    """Returns the truth value, list or number that the text spells, or else the text."""
    if text.lower() in ("true", "yes", "on", "false", "no", "off"):
        return text.lower() in ("true", "yes", "on")
    if text.startswith("["):
        return _convert_argument(json.loads(text))
    if text.lstrip("+-").isdecimal():
        return int(text)
    try:
        number = float(text)
    except ValueError:
        return text
    if number.is_integer() and "." not in text:
        return int(number)  # 1e3 may be a number of nodes
    return _convert_argument(number)


def _is_graph(value: Any) -> bool:
    """Tells a graph or a matrix by its attributes, so that checking a scenario needs neither networkx nor scipy."""
    return any(hasattr(value, name) for name in ("is_multigraph", "tocoo", "__array__", "matrix"))


class GraphSpec(Section):
    """A graph from a file, from a networkx generator, or from a Python object."""

    file: InputFile | None = Field(None, description="An edge list, a matrix, GraphML, GML, coordinates or a trace.")
    format: Format | None = Field(None, description="By default, told from the file's ending and shape.")
    header: bool | None = Field(None, description="Whether a table's first row names its columns.")
    directed: bool | None = Field(None, description="Whether a listed link runs from sender to receiver only.")
    weight: str | None = Field(None, description="The column or attribute of weights; 'none' makes them all 1.")
    sender: str | None = Field(None, description="An edge list's column of senders, by name or number.")
    receiver: str | None = Field(None, description="An edge list's column of receivers, by name or number.")
    parallel: Merge | None = Field(None, description="How the weights of links between the same two nodes merge.")
    label: str | None = Field(
        None, description="The attribute, or the column beside coordinates, that names the nodes."
    )
    axes: Annotated[list[str], Field(min_length=2, max_length=3)] | None = Field(
        None, description="The columns of x, y and perhaps z, by name or number. In degrees, x is the longitude."
    )
    unit: Unit | None = Field(None, description="The unit of the nodes' coordinates, by default as the file states.")
    radius: Positive | None = Field(None, description="Link nodes this close, in their own unit; km for degrees.")
    neighbours: Count | None = Field(None, description="Link each node to this many nearest nodes.")
    time_format: str | None = Field(None, description="How a trace writes its times, where that is in doubt.")
    generator: str | None = Field(None, description="The name of a networkx generator.")
    args: Annotated[dict[str, Any], AfterValidator(_convert_argument)] = Field(
        {}, description="The generator's arguments."
    )
    object: SkipJsonSchema[Any] = Field(None, exclude=True, repr=False)

    @property
    def in_memory(self) -> bool:
        """Whether the graph is a Python object, which a dump of this section leaves out."""
        return self.object is not None

    @model_validator(mode="before")
    @classmethod
    def _bare_source(cls, value: Any) -> Any:
        if isinstance(value, str | Path):
            return {"file": value}
        return {"object": value} if _is_graph(value) else value

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.in_memory and not _is_graph(self.object):
            refuse("object", "takes a networkx graph, a scipy sparse matrix or a numpy array, from Python")
        sources = [key for key in ("file", "generator", "object") if getattr(self, key) is not None]
        if len(sources) != 1:
            refuse(sources[1] if sources else "file", "a graph takes either a file or a generator")
        if self.args and self.generator is None:
            refuse("args", "these are a generator's arguments, and no generator is named")
        for key in ("format", "header", "sender", "receiver", "axes", "radius", "neighbours"):
            if getattr(self, key) is not None and self.file is None:
                refuse(key, "applies to a file only; a generator's arguments go under args")
        if (self.sender is None) != (self.receiver is None):
            refuse("receiver" if self.sender else "sender", "missing; give both sender and receiver")
        if self.radius and self.neighbours:
            refuse("neighbours", "give either radius or neighbours")
        if (self.radius or self.neighbours) and self.format not in (None, "coordinates"):
            refuse("radius" if self.radius else "neighbours", f"applies to coordinates, not to format {self.format}")
        return self
