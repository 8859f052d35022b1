"""The dense layers' kernels, which work in float32, against torch in float64."""

import numpy as np
import pytest
import torch

from gnn import activations
from gnn.dense import dense, dense_stack, first_columns, side_by_side

PLAIN = {
    activations.none: lambda x: x,
    activations.tanh: torch.tanh,
    torch.relu_: torch.relu,
    torch.sigmoid_: torch.sigmoid,
    torch.abs: torch.abs,
}


def drawn(random, *shape):
    return torch.tensor(random.normal(size=shape), dtype=torch.float32, requires_grad=True)


def assert_close(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        torch.testing.assert_close(ours.double(), theirs.double(), rtol=0, atol=3e-5 * theirs.abs().max().item())


@pytest.mark.parametrize("seed", range(20))
def test_a_layer_and_its_first_and_second_derivatives(seed):
    random = np.random.default_rng(seed)
    rows, inputs, outputs = random.integers(200, 300), random.integers(1, 70), random.choice([1, 2, 3, 16, 17, 40])
    activation = list(PLAIN)[seed % len(PLAIN)]
    leaves = [drawn(random, rows, inputs), drawn(random, outputs, inputs), drawn(random, outputs)][: 2 + seed % 2]
    given = drawn(random, rows, outputs).detach()

    def results(y):
        first = torch.autograd.grad((y * given).sum(), leaves, retain_graph=True)
        with_graph = torch.autograd.grad((y * given).sum(), leaves[0], create_graph=True)[0]
        return [y, *first, torch.autograd.grad(with_graph.square().sum(), leaves[1])[0]]

    exact = PLAIN[activation](torch.nn.functional.linear(*(leaf.double() for leaf in leaves)))
    assert_close(results(dense(*leaves, activation=activation)), results(exact))


@pytest.mark.parametrize("seed", range(10))
@torch.no_grad()
def test_a_stack_of_layers(seed):
    random = np.random.default_rng(seed)
    rows = random.choice([7, 201, 288, 301])
    parts = [drawn(random, rows, width + 1)[:, 1:] for width in random.integers(1, 40, 2)]
    x = joined = torch.cat(parts, 1)
    layers = []
    for outputs, activation in ((33, activations.tanh), (20, torch.relu_), (seed % 4 + 1, activations.none)):
        layers.append((drawn(random, outputs, x.shape[1]), drawn(random, outputs) if seed % 2 else None, activation))
        x = PLAIN[activation](torch.nn.functional.linear(x, *layers[-1][:2]))
    keep = int(random.integers(1, joined.shape[1]))
    kept, y = dense_stack(parts, layers, keep)
    assert_close([y], [x])
    assert kept.equal(joined[:, :keep])
    assert first_columns(side_by_side([part.detach() for part in parts]), keep).equal(kept)


def test_tanh_is_exact_to_rounding_and_keeps_a_nan():
    x = torch.cat([torch.logspace(-20, 3, 20_000), -torch.linspace(0, 12, 20_000), torch.tensor([np.inf, np.nan])])
    y = dense(x[:, None], torch.ones(1, 1), None, activations.tanh)[:, 0]
    torch.testing.assert_close(y.double(), x.double().tanh(), rtol=4e-7, atol=0, equal_nan=True)
    assert y[:-1].abs().max() == 1


@torch.no_grad()
def test_shapes_that_do_not_fit_are_refused():
    layer = torch.ones(4, 5), None, activations.none
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        dense_stack([torch.ones(300, 6)], [layer])
    with pytest.raises(RuntimeError, match="must match"):
        dense_stack([torch.ones(300, 3), torch.ones(299, 2)], [layer])


def test_torchs_transforms_pass_through_a_layer():
    weight = torch.arange(6.0).view(2, 3)
    batches = torch.arange(1800.0).view(2, 300, 3)
    assert torch.vmap(lambda x: dense(x, weight))(batches).equal(batches @ weight.T)
