"""Three recommenders, trained on one graph and then run on estimates of it from fewer and fewer ratings."""

from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from gnn import Network
from gnn.passes import filters
from gnn.response import network_lipschitz
from sim.engines.job import Job
from sim.graph import Graph
from sim.paper.claims import Findings, Movies
from sim.paper.playback import Playback, run_passes
from sim.progress import Progress
from sim.scenario.schema import Scenario
from sim.worlds.ratings.data import read_ratings
from sim.worlds.ratings.fitting import SPECTRUM, fit, predict
from sim.worlds.ratings.spec import Model, RatingsSpec, Recipe
from sim.worlds.ratings.world import Ratings

MODELS: tuple[Model, ...] = get_args(Model)


def examine(spec: Movies, scenario: Scenario, job: Job, folder: Path, progress: Progress) -> Findings:
    """Runs the experiment, writes movies.csv, and says how closely the engine agreed on the splits that it ran."""
    results, errors = experiment(spec, scenario, progress)
    results.to_csv(folder / "movies.csv", index=False)
    found = findings(results)
    if errors:
        found["engine"] = {"splits": len(errors) // len(MODELS), "largest_error": max(errors)}
    return found


def experiment(spec: Movies, scenario: Scenario, progress: Progress) -> tuple[pd.DataFrame, list[float]]:
    """Gives a row for each split, model and share, and how far the engine's predictions are from those in the rows.

    Two controls stand beside the models. `mean` predicts the mean training rating, and so never moves. `halved` is
    midway between it and the plain GNN, and so moves half as much with no penalty at all.
    """
    recipe = scenario.controller
    data = scenario.world
    assert isinstance(recipe, Recipe) and isinstance(data, RatingsSpec)
    table = read_ratings(data)
    shares = sorted({1.0, *spec.shares}, reverse=True)
    splits = [Ratings(data, table, scenario.seed + split) for split in range(spec.splits)]
    tasks = [(model, world) for world in splits for model in MODELS]
    networks = iter(fit(recipe, tasks, lambda done: progress("training", done)))
    rows = []
    errors = []
    for split, world in enumerate(splits):
        progress("estimating graphs", split / len(splits))
        graphs = [world.estimate(share) for share in shares]
        ratings = world.test[:, world.target]
        heard = [world.heard(world.test, graph, recipe.taps) for graph in graphs]
        guesses = {"mean": np.full((len(shares), len(ratings)), world.training[:, world.target].mean())}
        constants = {"mean": 0.0}
        for model, network in zip(MODELS, networks, strict=False):
            guesses[model] = np.array([predict(network, own) for own in heard])
            constants[model] = float(network_lipschitz([layer.taps.detach() for layer in filters(network)], SPECTRUM))
            if split < spec.distributed:
                on_engine = _on_engine(scenario, world, network, graphs=graphs, progress=progress)
                errors.append(float(abs(on_engine - guesses[model]).max()))
        guesses["halved"] = (guesses["gnn"] + guesses["mean"]) / 2
        constants["halved"] = constants["gnn"] / 2
        for name, predicted in guesses.items():
            rmse = np.sqrt(np.square(predicted - ratings).mean(1))
            moved = np.sqrt(np.square(predicted - predicted[0]).mean(1))
            columns = {"split": split, "model": name, "share": shares, "rmse": rmse, "moved": moved}
            rows.append(pd.DataFrame(columns | {"C": constants[name]}))
    return pd.concat(rows), errors


def findings(results: pd.DataFrame) -> Findings:
    """Sums the experiment up as means over the splits. Those on estimated graphs are also means over the shares."""
    whole = results[results["share"] == 1].groupby(["model", "split"], sort=False).mean()
    estimated = results[results["share"] < 1].groupby(["model", "split"], sort=False).mean()
    table = whole[["rmse"]].assign(rmse_on_estimates=estimated["rmse"], moved=estimated["moved"], C=whole["C"])
    found: Findings = {str(model): dict(rows.mean()) for model, rows in table.groupby("model", sort=False)}
    gaps = pd.Series(table["rmse"]["penalised"] - table["rmse"]["gnn"])
    plain = found["gnn"]["moved"]
    against = {
        "moved_ratio": found["penalised"]["moved"] / plain if plain else None,
        "rmse_gap": gaps.mean(),
        "its_standard_error": gaps.sem() if len(gaps) > 1 else None,
    }
    return found | {"penalised against gnn": against}


def _on_engine(scenario: Scenario, world: Ratings, network: Network, graphs: list, progress: Progress) -> np.ndarray:
    """Gives the predictions [graphs, users] that the scenario's engine makes, with a node for every movie."""
    swaps = [{"kind": "swap", "graph": Graph(world.labels, graph), "new_links": True} for graph in graphs[1:]]
    playback = Playback(world.graph, world.signals(world.test)[None, :, :, None], len(graphs))
    target = np.array([world.target])
    outputs = run_passes(scenario, playback, network, conditions=[None, *swaps], progress=progress, nodes=target)
    return outputs[:, :, 0, 0]
