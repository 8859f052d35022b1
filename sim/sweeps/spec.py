"""The `sweep` section: for each dotted key, a list of values, a mapping of names to values, or an outage of each."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from sim.section import either

NO_OUTAGE = "(none)"  # the label of the first value under `each-link` and `each-node`


def _plain(values: Any) -> Any:
    if isinstance(values, range | tuple):
        return list(values)
    return values.tolist() if hasattr(values, "tolist") else values


Values = Annotated[
    Annotated[list[Any], Field(min_length=1)]
    | Annotated[dict[str, Any], Field(min_length=1)]
    | Literal["each-link", "each-node"],
    either("a list of values", "a mapping of names to values", "each-link", "each-node"),
    BeforeValidator(_plain),
]
Axes = Annotated[dict[str, Values], Field(min_length=1)]
