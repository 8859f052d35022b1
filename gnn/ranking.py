"""The links whose loss moves a network's output most."""

import heapq
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import sparse

from gnn.cuts import Cuts
from gnn.network import Network
from gnn.passes import Matrix, as_signal, diffused, filters, forward

PROBES = 16
BLOCK_LINKS = 2048
SUSPECTS = 10  # this and the next are multiples of the number of links asked for
MOST_CUTS = 50
SHORTFALL = 1.6  # by the probes' chance alone, about one estimate in a hundred is short by more
FEW_LINKS = 5_000  # cutting every one of these takes a few seconds
LOCAL_NODES = 10_000


class Ranking(NamedTuple):
    """Lists every link, worst first. `harm` is exact for the first `exact` of them, and an estimate for the rest."""

    ends: np.ndarray  # [links, 2], the smaller node number first
    harm: np.ndarray
    exact: int


def rank_links(network: Network, signal: ArrayLike, adjacency: Matrix, top: int = 10) -> Ranking:
    """Ranks the links by their harm, ‖Φ(X; S without the link, either way) − Φ(X; S)‖_F, on the network's shift.

    A few backward passes estimate every link's harm to first order. Links are then really cut: those whose loss
    changes what a node hears most, where the first order is least to be trusted; and then others by their estimates,
    until the next could not reach the `top` even if it were as far short as any seems to be. Few links are all cut.
    """
    if top < 1:
        raise ValueError("a ranking needs a `top` of at least 1")
    cuts = Cuts.of(adjacency, network.shift)
    x = as_signal(signal, network, cuts.adjacency.shape[0])
    ends, _ = cuts.links
    if not len(ends):
        return Ranking(ends, np.zeros(0), 0)
    estimates, hop_changes = _estimates(network, x, cuts)
    harm_of = harm_of_cuts(network, x, cuts)
    suspects = np.argsort(-hop_changes, kind="stable")
    if len(ends) > FEW_LINKS:
        suspects = suspects[: SUSPECTS * top]
    exact = {link: harm_of(link) for link in suspects}
    shortfall = max([SHORTFALL, *(exact[link] / estimates[link] for link in suspects if estimates[link])])
    for link in np.argsort(-estimates, kind="stable")[: MOST_CUTS * top]:
        if shortfall * estimates[link] <= min(heapq.nlargest(top, exact.values())):
            break
        if link not in exact:
            exact[link] = harm_of(link)
        shortfall = max(shortfall, exact[link] / estimates[link])
    harm = estimates
    estimated = ~np.isin(np.arange(len(ends)), list(exact))
    harm[list(exact)] = list(exact.values())
    order = np.lexsort((-harm, estimated))
    return Ranking(ends[order], harm[order], len(exact))


def harm_of_cuts(network: Network, x: np.ndarray, cuts: Cuts) -> Callable[[ArrayLike], float]:
    """Gives a function that finds the exact harm of a link, or of several together, by cutting them.

    A cut shows only within the network's hops, and those outputs depend on nothing beyond twice that. So on a large
    graph only that part is run.
    """
    nominal = forward(network, x, cuts.shift())
    local = len(x) > LOCAL_NODES

    def harm(links: ArrayLike) -> float:
        nonlocal local
        if not local:
            return float(np.linalg.norm(forward(network, x, cuts.shift(links)) - nominal))
        nodes, part, there = cuts.around(np.atleast_1d(links), 2 * network.hops)
        local = len(nodes) < len(x) / 4  # in a small world, finding the part costs more than it saves
        before, after = (forward(network, x[nodes], part.shift(without)) for without in ((), there))
        return float(np.linalg.norm(after - before))

    return harm


def _estimates(network: Network, x: np.ndarray, cuts: Cuts) -> tuple[np.ndarray, np.ndarray]:
    """Gives each link's harm to first order, and the share of the squared signals by which its cut changes the hops.

    For random signs g, the mean of ⟨g, change⟩² is ‖change‖², and one backward pass gives ⟨g, change⟩ for every link.
    """
    shift = cuts.shift()
    ends, number = cuts.links
    receiver, sender = cuts.entries.coords
    backward = _linearised(network, x, shift)
    terms = cuts.terms(shift)
    squares = np.zeros(len(ends))
    blocks = np.array_split(np.arange(len(number)), len(number) // BLOCK_LINKS + 1)
    hop_changes = np.zeros(len(number))

    def by_link(by_entry: np.ndarray) -> np.ndarray:
        """Adds up the two directions of each link, and leaves out the self-loops, whose number is −1."""
        return np.bincount(number + 1, by_entry, len(ends) + 1)[1:]

    probes = np.random.default_rng(0).choice([-1.0, 1.0], (PROBES, len(x), network.outputs))
    for probe, signs in enumerate(probes):
        effect = np.zeros(len(number))
        for adjoint, before, after in backward(signs):
            sources = {"theirs": (before, sender), "own": (before, receiver), "heard": (after, receiver)}
            parts = [(coefficients, *sources[name]) for name, coefficients in terms.items()]
            size = np.square(after).sum() if probe == 0 else 0  # the hops change alike under every probe
            for block in blocks:
                lost = sum(coefficients[block, None] * z.take(end[block], 0) for coefficients, z, end in parts)
                effect[block] += np.einsum("ij,ij->i", adjoint.take(receiver[block], 0), lost)
                if size:
                    hop_changes[block] += np.square(lost).sum(1) / size
        squares += np.square(by_link(effect))
    return np.sqrt(squares / PROBES), by_link(hop_changes)


Backward = Callable[[np.ndarray], Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]]


@torch.inference_mode(False)
@torch.enable_grad()
def _linearised(network: Network, x: np.ndarray, shift: sparse.csr_array) -> Backward:
    """Gives the backward pass of the network, as a function of a signal g on its outputs.

    For each hop k, last first, the function yields the gradient of ⟨g, Φ⟩ in Z_k, and then Z_{k−1} and Z_k.
    """
    tape = []
    for layer in filters(network):
        sequence = diffused(x, [shift] * layer.hops)
        collected = torch.from_numpy(np.hstack(sequence)).requires_grad_()
        output = layer.combine(collected)
        tape.append((sequence, collected, output))
        x = output.detach().numpy()

    def backward(adjoint: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        for sequence, collected, output in reversed(tape):
            (gradient,) = torch.autograd.grad(output, collected, torch.from_numpy(adjoint), retain_graph=True)
            *direct, adjoint = map(np.ascontiguousarray, np.hsplit(gradient.numpy(), len(sequence)))
            for hop in reversed(range(len(direct))):
                yield adjoint, sequence[hop], sequence[hop + 1]
                adjoint = direct[hop] + shift.T @ adjoint

    return backward
