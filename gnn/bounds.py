"""How far a change of the shift can move a network's output, in the Frobenius norm."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.polynomial import Chebyshev
from numpy.typing import ArrayLike
from torch import Tensor

from gnn.enclosure import POWER_STEPS, is_symmetric, spectrum_interval
from gnn.layers import Filter
from gnn.network import Network
from gnn.passes import Matrix, Shifts, as_shift, as_signal, by_layer, combined, diffused, filters
from gnn.perturbation import Perturbation
from gnn.response import Interval, gains, integral_lipschitz, largest_gain, largest_gain_on_disc

FREE_PRODUCTS = 500_000  # multiplications that take no longer than the call itself


class NotApplicable(ValueError):
    """Says that the hypotheses of a bound do not hold. The message says which."""


def change_bound(
    network: Network, signal: ArrayLike, shift: Matrix, perturbed: Shifts, error: float = 0.0, steps: int | None = None
) -> float:
    """Bounds ‖Φ(X̂; Ŝ) − Φ(X; S)‖_F for one pass by e_L, with no remainder. Here e_0 = `error` ≥ ‖X̂ − X‖_F, and

        e_l = B_l e_{l−1} + r_l,    B_l ≥ ‖H_l(Ŝ)‖,    r_l ≥ ‖(H_l(Ŝ) − H_l(S))[X_{l−1}]‖_F.

    X_{l−1} is the layer's input on S: the network is never run on Ŝ. Any biases and 1-Lipschitz activations will do.
    More power `steps` tighten the limits on a large graph's spectrum. By default they cost a quarter of a pass.
    """
    layers = filters(network)
    nominal = as_shift(shift)
    x = as_signal(signal, network, nominal.shape[0])
    if steps is None:
        steps = _affordable_steps(layers, nominal.nnz, len(perturbed) if isinstance(perturbed, Sequence) else 1)
    known: dict[int, Perturbation] = {}
    for number, hops in enumerate(by_layer(perturbed, layers)):
        layer = layers[number]
        changes = [known.setdefault(id(hop), Perturbation(nominal, hop, steps)) for hop in hops]
        taps = layer.taps.detach()
        sequence = diffused(x, [nominal] * layer.hops)
        error = _gain(taps, changes) * error if error else 0.0
        if changes:
            error += _injected(taps, sequence, changes)
        if number + 1 < len(layers):
            x = combined(layer, sequence)
    return error


def _affordable_steps(layers: Sequence[Filter], entries: int, shifts: int) -> int:
    """Gives the power steps that each of so many shifts may take, so that together they cost a quarter of a pass."""
    products_of_a_pass = sum(layer.hops * layer.inputs for layer in layers)
    products = products_of_a_pass // 4 + FREE_PRODUCTS // (entries + 1)
    return min(POWER_STEPS, products // max(1, shifts))


class DelayedBound:
    """Bounds the change of a network's output in each step of the `delayed` schedule, on given inputs.

    There Z_j(t) = S(t) Z_{j−1}(t−1). For each tap k and hop j ≤ k, it carries a bound on ‖(Ẑ_j − Z_j) H_k‖_F:

        b_0k(t) = ‖H_k‖ e(t),    b_jk(t) = ‖Ŝ(t)‖ b_{j−1,k}(t−1) + ‖Δ(t) Z_{j−1}(t−1) H_k‖_F

    Here e is the error in the layer's input, and Σ_k b_kk is that in its output.
    """

    def __init__(self, network: Network) -> None:
        self.network = network
        self.layers = filters(network)
        self.taps = [layer.taps.detach().numpy() for layer in self.layers]
        self.gains = [np.linalg.norm(taps, 2, axis=(1, 2)) for taps in self.taps]
        self.bounds = [np.zeros((len(taps), len(taps))) for taps in self.taps]
        self.earlier: dict[int, list[np.ndarray]] = {}

    def step(self, signal: ArrayLike, shift: Matrix, perturbed: Matrix, error: float = 0.0) -> float:
        """Takes the next step's input on S, whose `error` on Ŝ is at most this, and gives the bound for its output."""
        change = Perturbation(shift, perturbed)
        difference = change.perturbed - change.nominal
        x = as_signal(signal, self.network, difference.shape[0])
        for number, (layer, taps) in enumerate(zip(self.layers, self.taps, strict=True)):
            earlier = self.earlier.get(number, [np.zeros_like(x)] * layer.hops)[: layer.hops]
            pushed = [np.linalg.norm(difference @ z @ taps, axis=(1, 2)) for z in earlier]
            carried = change.norm * self.bounds[number][:-1] + np.reshape(pushed, (-1, len(taps)))
            self.bounds[number] = np.vstack([error * self.gains[number], carried])
            error = float(self.bounds[number].trace())
            self.earlier[number] = [x, *(change.nominal @ z for z in earlier)]
            x = combined(layer, self.earlier[number])
        return error


def paper_bound(network: Network, signal: ArrayLike, shift: Matrix, perturbed: Matrix) -> float:
    """Gives the bound C L |ε| ‖x‖ of Gama, Bruna and Ribeiro. It is first order, so the true change may exceed it.

    C is the largest layer's constant on the spectrum of S, and L counts the layers that use the graph.
    """
    layers = filters(network)
    change = Perturbation(shift, perturbed)
    x = as_signal(signal, network, change.nominal.shape[0])
    with_hops = [layer for layer in layers if layer.hops]
    if not is_symmetric(change.nominal):
        raise NotApplicable("the theorem needs a symmetric shift")
    if change.dilation is None:
        raise NotApplicable("to first order the theorem admits only dilations, Ŝ = (1 + ε) S, and this change is none")
    if any(layer.inputs * layer.outputs > 1 for layer in layers):
        raise NotApplicable("the theorem is for one feature in every layer")
    if any(layer.bias is not None and layer.bias.any() for layer in layers):
        raise NotApplicable("the theorem is for layers with no bias")
    interval = spectrum_interval(change.nominal)
    if len(layers) > 1:
        _require_unit_gains(layers, interval)
    constant = max((float(integral_lipschitz(layer.taps.detach(), interval)) for layer in with_hops), default=0.0)
    return constant * len(with_hops) * abs(change.dilation) * float(np.linalg.norm(x))


def _require_unit_gains(layers: Sequence[Filter], interval: Interval) -> None:
    """Raises NotApplicable unless |h| ≤ 1 on a fine grid. A certified gain would refuse |h| = 1."""
    frequencies = torch.linspace(*interval, 4097, dtype=torch.float64)
    for number, layer in enumerate(layers):
        gain = float(gains(layer.taps.detach(), frequencies).max())
        if gain > 1 + 1e-9:
            raise NotApplicable(f"the theorem needs |h| ≤ 1 on the spectrum, and layer {number} reaches {gain:.3g}")


def _share_one_shift(changes: Sequence[Perturbation]) -> bool:
    return len(set(changes)) == 1


def _gain(taps: Tensor, changes: Sequence[Perturbation]) -> float:
    """Gives B ≥ ‖H(Ŝ)‖, the most by which a layer can enlarge an error in its input.

    It is the largest gain on the spectrum of a symmetric Ŝ, or on a disc for any other Ŝ that serves every hop.
    Where the hops have different shifts, it is Σ_k ρ_1 ⋯ ρ_k ‖H_k‖.
    """
    if _share_one_shift(changes) and changes[0].symmetric:
        return float(largest_gain(taps, changes[0].interval))
    reach = np.cumprod([1.0, *(change.norm for change in changes)])
    summed = float(reach @ torch.linalg.matrix_norm(taps, 2).numpy())
    if _share_one_shift(changes):
        return min(summed, float(largest_gain_on_disc(taps, changes[0].norm)))
    return summed


def _injected(taps: Tensor, sequence: Sequence[np.ndarray], changes: Sequence[Perturbation]) -> float:
    """Gives r, a bound on the error that a layer adds by running on Ŝ. It is the least of the limits that apply.

    With D_j = Δ_{j+1} S^j X, that error is Σ_{j<k} Ŝ_k ⋯ Ŝ_{j+2} D_j H_k.

    Each limit is a sum of norms ‖[D_0, ..., D_{K−2}] M‖_F for small matrices M, which one Gram matrix gives.
    """
    hops = len(changes)
    _, inputs, outputs = taps.shape
    first = changes[0]
    pushed = [change.perturbed @ z for change, z in zip(changes, sequence, strict=False)]
    for moved, nominal in zip(pushed, sequence[1:], strict=True):
        moved -= nominal
    gram = np.block([[left.T @ right for right in pushed] for left in pushed])
    later = np.zeros((hops, hops, inputs, outputs))  # later[m, j] = H_{j+1+m}, which m more hops carry from D_j
    for m in range(hops):
        later[m, : hops - m] = taps[m + 1 :]
    if not _share_one_shift(changes):
        blocks = gram.reshape(hops, inputs, hops, inputs)
        norms = [change.norm for change in changes]
        reach = [np.cumprod([1.0, *norms[j + 1 :]]) for j in range(hops)]
        return float(sum(reach[j] @ _norms(blocks[j, :, j], later[: hops - j, j]) for j in range(hops)))
    stacked = later.reshape(hops, hops * inputs, outputs)  # [D_0, ..., D_{K−2}] stacked[m] = Δ Y_m
    if hops == 1:
        return float(_norms(gram, stacked).sum())
    limits = [first.norm ** np.arange(hops) @ _norms(gram, stacked)]
    if first.symmetric:  # each Chebyshev polynomial of Ŝ has a norm of at most 1
        limits.append(_norms(gram, np.tensordot(in_chebyshev(hops, first.interval), stacked, (0, 0))).sum())
    if first.symmetric and first.dilation is not None and first.dilation > -1:
        ends = [end / factor for end in first.interval for factor in (1, 1 + first.dilation)]
        constant = float(integral_lipschitz(taps, (min(ends), max(ends))))
        limits.append(abs(math.log1p(first.dilation)) * constant * np.linalg.norm(sequence[0]))
    return float(min(limits))


def _norms(gram: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Gives ‖D M‖_F for each M of [count, width, outputs], from DᵀD. A small term covers what rounding may lose."""
    squares = ((gram @ matrices) * matrices).sum((1, 2))
    uncancelled = np.square(np.sqrt(gram.diagonal()) @ abs(matrices)).sum(1)
    return np.sqrt(squares.clip(min=0) + 1e-13 * uncancelled)


def in_chebyshev(count: int, interval: Interval) -> np.ndarray:
    """Writes each power of λ in the Chebyshev polynomials of the interval [a, b].

    The result is the A [count, count] with λ^m = Σ_p A_mp T_p((2λ − a − b)/(b − a)).
    """
    frequency = Chebyshev([sum(interval) / 2, (interval[1] - interval[0]) / 2])
    power = Chebyshev([1.0])
    table = np.zeros((count, count))
    for row in table:
        row[: len(power.coef)] = power.coef
        power = power * frequency
    return table
