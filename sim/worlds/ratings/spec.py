"""The scenario's sections for movie ratings."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field, ValidationInfo

from sim.section import Count, Label, NonNegative, Positive, Section, locate
from sim.worlds.spec import WorldSpec

RATINGS = "u.data"
URL = "https://files.grouplens.org/datasets/movielens/ml-100k.zip"

Model = Literal["linear", "gnn", "penalised"]


def _holds_ratings(folder: Path, info: ValidationInfo) -> Path:
    found: Path = (info.context or {}).get("find", Path.resolve)(folder.expanduser())
    if found.is_file():
        raise ValueError(f"{found} is a file; name the unpacked folder that holds {RATINGS}")
    return locate(found / RATINGS, info).parent


class RatingsSpec(WorldSpec):
    """Predicts users' ratings of one movie from their other ratings, on a graph of similar movies.

    The seed splits the users who rated the `target`, and episode e is the e-th test user.
    """

    folder: Annotated[Path, AfterValidator(_holds_ratings)] | None = None
    url: Annotated[str, Field(pattern="^https?://")] = URL
    target: Label = "50"
    neighbours: Count = 10
    overlap: Annotated[Count, Field(ge=3)] = 20

    builder: ClassVar = "sim.worlds.ratings.world:build"
    controllers: ClassVar = {"recommender": "sim.worlds.ratings.controllers:RecommenderSpec"}

    @property
    def file(self) -> Path:
        """The file of the ratings, which is in the user's folder or where the download is kept."""
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return (self.folder or cache / "gnn-sim" / "ml-100k") / RATINGS

    def files(self) -> Iterator[Path]:
        if self.folder:
            yield self.file

    def at_hand(self) -> bool:
        return self.file.is_file()


class Recipe(Section):
    """One layer of `features` filters and a readout. The penalised model adds `penalty` times `penalty_on`.

    That is C ‖readout‖, or the certificate of all movies' outputs for a relative error of 0.05, on a typical user.
    """

    features: Annotated[Count, Field(le=1024)] = 64
    taps: Annotated[Count, Field(ge=2, le=16)] = 5
    penalty: NonNegative = 0.003
    penalty_on: Literal["lipschitz", "certificate"] = "lipschitz"
    epochs: Annotated[Count, Field(le=10_000)] = 40
    batch: Count = 5
    learning_rate: Annotated[Positive, Field(le=1)] = 0.005
