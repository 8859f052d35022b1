"""One split of the users who rated the target movie, and the graph of similar movies."""

from typing import Any

import numpy as np
import torch
from scipy import sparse

from agents.sensing import OwnSignal
from gnn.inbox import Fields
from gnn.spectrum import spectral_radius
from sim.draws import Rows
from sim.errors import InputError
from sim.graph import Graph
from sim.worlds.descriptions import Metric
from sim.worlds.partials import Moments
from sim.worlds.ratings.data import RatingTable, read_ratings
from sim.worlds.ratings.spec import RatingsSpec
from sim.worlds.world import Trajectory, World

FEWEST_USERS = 20


class Ratings(World):
    """A node is a movie, and reads one user's rating of it: 0 if there is none, and always 0 at the target.

    A tenth of the users are for the test, and a tenth of the rest for validation. The graph comes from the others.
    The prediction is the target's output, and the cost is its squared error.
    """

    kind = "ratings"
    steps = 1
    actions = 1
    sensors = ("signal",)
    coupled = False
    schedule = "rounds"
    reports_outputs = True
    metrics = {"cost": Metric("squared error", "the square of the predicted rating less the true one", "stars²")}
    graph: Graph

    def __init__(self, spec: RatingsSpec, table: RatingTable, seed: int) -> None:
        if spec.target not in table.movies:
            raise InputError(f"target: {spec.file} has no movie with the id '{spec.target}'")
        self.spec = spec
        self.seed = seed
        self.target = table.movies.index(spec.target)
        stars = np.random.default_rng(seed).permutation(table.stars[table.stars[:, self.target] > 0])
        if len(stars) < FEWEST_USERS:
            raise InputError(f"target: {len(stars)} users rated '{spec.target}', and a split needs {FEWEST_USERS}")
        test = round(len(stars) / 10)
        validation = round((len(stars) - test) / 10)
        self.test, self.validation, self.training = np.split(stars, [test, test + validation])
        self.graph = Graph(table.movies, self.estimate(1.0))
        self.nodes = len(table.movies)
        self.sensings = {"signal": OwnSignal(1)}

    def estimate(self, share: float) -> sparse.csr_array:
        """Estimates the graph from this share of the training ratings. A smaller share is a subset of a larger one."""
        kept = np.random.default_rng([self.seed, 1]).random(self.training.shape) < share
        overlap = max(3, round(self.spec.overlap * share**2))  # a user counts only if both ratings are kept
        return similarity_graph(self.training * kept, self.spec.neighbours, overlap)

    def signals(self, stars: np.ndarray) -> np.ndarray:
        """Gives what the nodes read of these users, [users, movies]."""
        return stars * (np.arange(self.nodes) != self.target)

    def heard(self, stars: np.ndarray, shift: sparse.csr_array, taps: int) -> np.ndarray:
        """Gives the target's entries of x, Sx, S²x, ..., [users, taps]. One layer's prediction depends on no more."""
        rows = [np.eye(1, self.nodes, self.target)[0]]
        for _ in range(taps - 1):
            rows.append(rows[-1] @ shift)
        return self.signals(stars) @ np.transpose(rows)

    def start(self, rows: Rows) -> Fields:
        stars = self.test[rows.episode % len(self.test), rows.node][:, None]
        hidden = rows.node[:, None] == self.target
        return {"signal": torch.from_numpy(stars * ~hidden), "rating": torch.from_numpy(stars * hidden)}

    def measure(self, trajectory: Trajectory) -> dict[str, Any]:
        rating = trajectory.states["rating"]
        return {"error": Moments.of((trajectory.actions - rating) * (rating > 0))}

    def series(self, partials: dict[str, Any]) -> Fields:
        return {"cost": partials["error"].mean_square * self.nodes}


def build(spec: RatingsSpec, seed: int, episodes: int, inputs: int | None) -> Ratings:
    return Ratings(spec, read_ratings(spec), seed)


def similarity_graph(stars: np.ndarray, neighbours: int, overlap: int) -> sparse.csr_array:
    """Turns stars [users, movies] into the similarities [movies, movies], divided by their largest eigenvalue.

    A weight is the Pearson correlation over the users who rated both movies, if there are `overlap` of them. Each
    movie keeps its `neighbours` largest positive ones, and the result is averaged with its transpose.
    """
    movies = stars.shape[1]
    known = np.flatnonzero(np.count_nonzero(stars, axis=0) >= overlap)
    x = stars[:, known]
    rated = (x > 0).astype(float)
    count = rated.T @ rated
    total = x.T @ rated  # total[i, j] sums the ratings of i by those who also rated j
    spread = count * (np.square(x).T @ rated) - np.square(total)
    usable = (count >= overlap) & (spread > 1e-6) & (spread.T > 1e-6) & ~np.eye(len(known), dtype=bool)
    pearson = np.zeros_like(count)
    pearson[usable] = (count * (x.T @ x) - total * total.T)[usable] / np.sqrt((spread * spread.T)[usable])
    nearest = np.argsort(-pearson, axis=1, kind="stable")[:, :neighbours]
    weights = np.take_along_axis(pearson, nearest, axis=1)
    row, rank = np.nonzero(weights > 0)
    kept = sparse.csr_array((weights[row, rank], (known[row], known[nearest[row, rank]])), shape=(movies, movies))
    matrix = sparse.csr_array(kept + kept.T).sorted_indices()
    return matrix / (spectral_radius(matrix) or 1.0)
