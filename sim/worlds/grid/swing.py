"""The swing equations as a differentiable torch function."""

import math
from typing import Any

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.linalg import splu
from torch import Tensor

from sim.readers.power.cases import Case
from sim.worlds.grid import kernels
from sim.worlds.grid.buses import Buses

LEAST_SUBSTEPS = 3  # the angle of a bus with no inertia jumps with its load, and this many damp that out of its ω


class Swing:
    """Integrates M ω̇_i = p_i − D ω_i − Σ_j b_ij sin(θ_i − θ_j) over `dt`, from the steady `angles`, with p held."""

    def __init__(self, case: Case, buses: Buses, angles: np.ndarray, dt: float, physics_dt: float) -> None:
        self.across = case.incidence() @ angles - case.shift
        self.susceptance = case.susceptance
        self.slopes = case.susceptance * np.cos(self.across)
        pattern, entry = _eliminate(case)
        start, end = case.ends.T.astype(np.uint32, order="C")
        lines = kernels.Branches(start, end, case.susceptance * np.sin(self.across), entry)
        substeps = max(LEAST_SUBSTEPS, math.ceil(dt / physics_dt - 1e-9))
        self.stages = 2 * substeps
        self.inertia = buses.inertia
        self.constants = (lines, pattern, buses.damping / math.tau, kernels.GAMMA * dt / substeps, self.stages)
        dynamic = buses.inertia + buses.damping > 0
        self.is_stable = (case.susceptance > 0).all() or _is_stable(lines, pattern, self.slopes, dynamic)

    def __call__(self, state: Tensor, strength: np.ndarray, inertia: np.ndarray | None = None) -> Tensor:
        """Takes (θ, ω, p) to (θ, ω, export), each [episodes, buses]: deviations in rad, rad/s and MW.

        strength  [episodes, lines], 0 for an open line, or else at least 1: the factor on its susceptance
        inertia   [episodes, buses], M in MW s/Hz, if it is not that of the buses
        """
        across = np.arcsin(np.sin(self.across) / strength.clip(min=1))  # a stiffer line carries the same steady flow
        circuits = np.stack([self.susceptance * strength, across], 1)
        if inertia is None:
            inertia = np.tile(self.inertia, (len(strength), 1))
        return _Period.apply(state, self, inertia / math.tau, circuits)


class _Period(torch.autograd.Function):
    """Runs the kernels over one control period. It keeps each stage's angles only if a gradient is needed."""

    @staticmethod
    def forward(ctx: Any, state: Tensor, swing: Swing, inertia: np.ndarray, circuits: np.ndarray) -> Tensor:
        values = np.array(state.detach().numpy(), np.float64, order="C")
        path = np.empty((state.shape[1], swing.stages if ctx.needs_input_grad[0] else 0, state.shape[2]))
        ctx.arguments = (*swing.constants, inertia, circuits)
        ctx.path = path
        kernels.forward(*ctx.arguments, values, path)  # type: ignore[call-arg]
        return torch.from_numpy(values).to(state.dtype)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        values = np.array(gradient.numpy(), np.float64, order="C")
        kernels.backward(*ctx.arguments, values, ctx.path)  # type: ignore[call-arg]
        return torch.from_numpy(values).to(gradient.dtype), None, None, None


def _eliminate(case: Case) -> tuple[kernels.Pattern, np.ndarray]:
    """Gives the factor's pattern under a minimum-degree order, and each line's entry in it."""
    matrix = sparse.csc_array(case.laplacian(np.ones(len(case.ends))) + sparse.eye_array(case.buses))
    rank = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).perm_c.astype(np.int64)
    pairs = np.sort(rank[case.ends])
    order = np.argsort(rank)
    columns: list[set[int]] = [set() for _ in order]
    for early, late in pairs.tolist():
        columns[early].add(late)
    for column in filter(None, columns):  # eliminating a bus joins the neighbours that are left
        columns[min(column)] |= column - {min(column)}
    keys = np.array([early * case.buses + late for early, column in enumerate(columns) for late in sorted(column)])
    first, last = np.searchsorted(keys, [rank * case.buses, (rank + 1) * case.buses])
    indices = (order, first, last, order[keys % case.buses], np.searchsorted(keys, pairs @ [case.buses, 1]))
    *pattern, entry = (values.astype(np.uint32) for values in indices)  # numba indexes fastest with unsigned numbers
    return kernels.Pattern(*pattern), entry


def _is_stable(lines: kernels.Branches, pattern: kernels.Pattern, slopes: np.ndarray, dynamic: np.ndarray) -> bool:
    """Says whether the grid is free of a mode that grows very fast, which an implicit method would hide.

    There is one if the Laplacian has more negative eigenvalues than it has with the dynamic buses held still.
    """
    negative = []
    pivots = np.empty(len(dynamic))
    lower = np.empty(len(pattern.rows))
    for hold in (1e-9, 1e9):  # the dynamic buses are free, and then held still
        kernels.factorize(lines, pattern, slopes, dynamic * hold * abs(slopes).max(), pivots, lower)
        negative.append(np.count_nonzero(pivots < 0))
    when_free, when_held = negative
    return bool(when_free <= when_held)
