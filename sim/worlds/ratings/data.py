"""MovieLens-100k, by GroupLens (Harper and Konstan, 2015). Its licence forbids shipping it, so it is fetched."""

import hashlib
import io
import os
import zipfile
import zlib
from dataclasses import dataclass
from http.client import HTTPException
from urllib.request import urlopen

import numpy as np

from sim.errors import InputError
from sim.readers.files import error, read_utf8
from sim.readers.notes import note
from sim.readers.tables.table import Table
from sim.worlds.ratings.spec import RATINGS, RatingsSpec

MEMBER = f"ml-100k/{RATINGS}"
SHA256 = "06416e597f82b7342361e41163890c81036900f418ad91315590814211dca490"  # of that member
DOWNLOAD_BYTES = 50_000_000
TIMEOUT_S = 30
MOST_MOVIES = 5_000  # the similarities are a dense matrix
MOST_CELLS = 50_000_000


@dataclass(frozen=True)
class RatingTable:
    """Holds `stars` [users, movies], with 0 where there is no rating. Both axes are in the order of their ids."""

    stars: np.ndarray
    movies: list[str]


def read_ratings(spec: RatingsSpec) -> RatingTable:
    """Reads a file with a row for each rating: user id, movie id, stars. Further columns are ignored."""
    if not spec.at_hand():
        raise InputError(f"MovieLens-100k is not here yet; `gnn-sim stability movies` downloads it, or {_advice(spec)}")
    table = Table(spec.file, read_utf8(spec.file))
    if table.width < 3:
        raise table.header_error("a row needs a user, a movie and a rating")
    if all(cell[:1].isalpha() for cell in table.head[0][:3]):
        table.take_header()
    numbers = table.read((), (0, 1, 2)).numbers
    table.refuse_numbers(numbers[:, :2] % 1 != 0, (0, 1), "an id is a whole number, not {}")
    stars = numbers[:, 2]
    is_out_of_range = (stars <= 0) | (stars > 100)
    table.refuse_numbers(
        is_out_of_range[:, None], [2], "a rating is above 0, which stands for none, and at most 100, not {}"
    )
    users, user = np.unique(numbers[:, 0], return_inverse=True)
    movies, movie = np.unique(numbers[:, 1], return_inverse=True)
    if len(movies) > MOST_MOVIES or len(users) * len(movies) > MOST_CELLS:
        limits = f"the limits are {MOST_MOVIES:,} movies and {MOST_CELLS:,} pairs of a user and a movie"
        raise error(spec.file, None, f"{len(users):,} users and {len(movies):,} movies; {limits}")
    dense = np.zeros((len(users), len(movies)))
    dense[user, movie] = stars
    is_replaced = dense[user, movie] != stars
    if is_replaced.any():
        row = int(is_replaced.argmax())
        raise table.error(row, 2, "a later row gives this user another rating of this movie")
    note(spec.file, [f"{len(stars):,} ratings by {len(users):,} users of {len(movies):,} movies"])
    return RatingTable(dense, [f"{movie:.0f}" for movie in movies])


def fetch(spec: RatingsSpec) -> None:
    """Downloads the ratings, unless they are at hand. Nothing is kept that fails the checksum."""
    if spec.at_hand():
        return
    try:
        with urlopen(spec.url, timeout=TIMEOUT_S) as reply:
            archive = zipfile.ZipFile(io.BytesIO(reply.read(DOWNLOAD_BYTES)))
        with archive.open(MEMBER) as member:
            data = member.read(DOWNLOAD_BYTES)
        if hashlib.sha256(data).hexdigest() != SHA256:
            raise ValueError(f"its {RATINGS} has the wrong checksum")
        spec.file.parent.mkdir(parents=True, exist_ok=True)
        partial = spec.file.with_suffix(f".{os.getpid()}.partial")
        partial.write_bytes(data)
        partial.replace(spec.file)
    except (OSError, HTTPException, zipfile.BadZipFile, zlib.error, KeyError, ValueError) as cause:
        raise InputError(f"MovieLens-100k could not be downloaded ({cause}); {_advice(spec)}") from None


def _advice(spec: RatingsSpec) -> str:
    return f"fetch {spec.url}, unpack it, and add --set world.folder=PATH/TO/ml-100k"
