"""The `engine` section."""

from typing import Annotated, Literal

from sim.section import Count, Positive, Section, Whole, either

EngineKind = Literal["central", "local", "ray"]


class EngineSpec(Section):
    """Where the nodes run.

    address     of a running Ray cluster to join
    checkpoint  the steps between checkpoints
    compile     whether the step goes through `torch.compile`. By default it does on a GPU, where that can pay.
    restarts    how often the actors may be replaced, one after another, without any progress
    timeout     the seconds that they may go without progress
    """

    kind: EngineKind = "local"
    actors: Annotated[Count | Literal["per-node"], either("a number from 1 up", "per-node")] | None = None
    address: str | None = None
    checkpoint: Count | None = None
    compile: bool | None = None
    restarts: Whole = 5
    timeout: Positive = 600.0
