"""Fits many recommenders side by side. Each is so small that one step for all costs little more than one for each."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from gnn import Filter, Network
from gnn.certificates import RelativeError, Taps
from gnn.response import network_lipschitz
from sim.worlds.ratings.spec import Model, Recipe
from sim.worlds.ratings.world import Ratings

SPECTRUM = (-1.0, 1.0)  # every graph is divided by its largest eigenvalue
RELATIVE = 0.05


def fit(
    recipe: Recipe, tasks: Sequence[tuple[Model, Ratings]], progress: Callable[[float], None] = lambda done: None
) -> list[Network]:
    """Fits a network for each model and split, and keeps the one with the least validation loss after an epoch.

    Adam treats every weight alone, so a network does not depend on which others are fitted beside it.
    """
    randoms = [np.random.default_rng([world.seed, 2]) for _, world in tasks]
    inputs, wanted = _samples([(world, world.training) for _, world in tasks], recipe.taps)
    held_out, answers = _samples([(world, world.validation) for _, world in tasks], recipe.taps)

    def drawn(fan_in: int, *shape: int) -> Tensor:
        return torch.from_numpy(np.array([random.uniform(-1, 1, shape) for random in randoms]) * fan_in**-0.5)

    taps = drawn(recipe.taps, recipe.taps, recipe.features)
    bias = drawn(recipe.taps, 1, recipe.features)
    readout = drawn(recipe.features, recipe.features, 1) / 10
    offset = wanted.mean(1, keepdim=True)
    weights = [part.requires_grad_() for part in (taps, bias, readout, offset)]
    # Clamping at this floor is a ReLU for the GNNs, and nothing for the linear models.
    floor = torch.tensor([-torch.inf if model == "linear" else 0.0 for model, _ in tasks]).double()[:, None, None]
    penalised = torch.tensor([model == "penalised" for model, _ in tasks])
    constants = _constants(recipe, [world for model, world in tasks if model == "penalised"])

    def losses(z: Tensor, y: Tensor) -> Tensor:
        hidden = bias.baddbmm(z, taps).clamp(min=floor)
        predicted = offset.baddbmm(hidden, readout)
        fitted = smooth_l1_loss(predicted, y, reduction="none").mean((1, 2))
        if not penalised.any():
            return fitted
        penalties = recipe.penalty * constants(taps[penalised], readout[penalised])
        return fitted.index_add(0, penalised.nonzero()[:, 0], penalties)

    optimizer = torch.optim.Adam(weights, recipe.learning_rate, fused=True)
    each = torch.arange(len(tasks))[:, None]
    best = [part.detach().clone() for part in weights]
    least = torch.full((len(tasks),), torch.inf).double()
    for epoch in range(recipe.epochs):
        order = torch.from_numpy(np.array([random.permutation(inputs.shape[1]) for random in randoms]))
        for users in order.split(recipe.batch, 1):
            optimizer.zero_grad()
            losses(inputs[each, users], wanted[each, users]).sum().backward()
            optimizer.step()
        with torch.no_grad():
            loss = losses(held_out, answers)
            for kept, part in zip(best, weights, strict=True):
                kept[loss < least] = part[loss < least]
            least = least.minimum(loss)
        progress((epoch + 1) / recipe.epochs)
    return [_network(model, *parts) for (model, _), *parts in zip(tasks, *best, strict=True)]


def _constants(recipe: Recipe, worlds: Sequence[Ratings]) -> Callable[[Tensor, Tensor], Tensor]:
    """Gives what the recipe penalises, as a function of the taps and the readout of the network in each world."""
    if recipe.penalty_on == "lipschitz":
        return torch.vmap(lambda taps, readout: network_lipschitz([taps[:, None], readout[None]], SPECTRUM))
    certifiers = [RelativeError(world.graph.matrix, RELATIVE) for world in worlds]
    users = [torch.from_numpy(world.signals(world.training).mean(0)).view(-1, 1, 1) for world in worlds]

    def certificates(taps: Tensor, readouts: Tensor) -> Tensor:
        each = zip(certifiers, users, taps, readouts, strict=True)
        # The readout has no hop, so it only multiplies the first layer's certificate by its norm.
        return torch.cat([certify([Taps(own[:, None])], x) * readout.norm() for certify, x, own, readout in each])

    return certificates


def predict(network: Network, heard: np.ndarray) -> np.ndarray:
    """Predicts each user's rating, [users], from what the target movie `heard`, [users, taps]."""
    values = torch.from_numpy(heard)
    with torch.no_grad():
        for _, layer in network.stack:
            values = layer.combine(values)
    return values[:, 0].numpy()


def _samples(groups: Sequence[tuple[Ratings, np.ndarray]], taps: int) -> tuple[Tensor, Tensor]:
    """Gives the inputs [tasks, users, taps] and the ratings [tasks, users, 1] of these users."""
    inputs = np.array([world.heard(stars, world.graph.matrix, taps) for world, stars in groups])
    return torch.from_numpy(inputs), torch.from_numpy(np.array([stars[:, [world.target]] for world, stars in groups]))


def _network(model: Model, taps: Tensor, bias: Tensor, readout: Tensor, offset: Tensor) -> Network:
    first = Filter.from_taps(taps[:, None], bias[0], "none" if model == "linear" else "relu")
    return Network([first, Filter.from_taps(readout[None], offset[0])])
