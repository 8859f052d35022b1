"""The design of the centralized expert: a linear-quadratic regulator with integral action.

The lines are linearised at the steady state, and the buses with no inertia are eliminated (Kron reduction), so that
the buses' frequencies are T f, where f is that of the machines. With w the power drawn from each machine:

    M ḟ = Tᵀu − w − TᵀDT f        ẇ = 2π TᵀLT f        ż = mean(T f)

w is measured, so a load step or a line trip shows in the state one step later, with no estimator. The weights are
those of the world's cost. No control can change Σ w, so the cost is discounted, over HORIZON seconds.
"""

import math

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from sim.errors import InputError
from sim.worlds.grid.world import COSTLY_ERROR, Grid

MAX_MACHINES, MAX_GAINS = 400, 2_000_000
HORIZON = 100.0
LEAST_EFFORT = 1e-6  # free control has no finite gain


def design(world: Grid, integral: float) -> tuple[np.ndarray, np.ndarray]:
    """The gains of the controllable buses' actions: on the readings, [buses, 3, controls], and on z, [controls].

    The readings are power, frequency and control. z has the weight of a frequency error of `integral` · z.
    """
    buses, machines, controls = world.buses, np.flatnonzero(world.buses.inertia), np.flatnonzero(world.buses.limit)
    count, limit = len(machines), buses.limit[controls]
    if max(count, len(controls)) > MAX_MACHINES or world.nodes * len(controls) > MAX_GAINS:
        most = f"{MAX_MACHINES} machines, {MAX_MACHINES} controllable buses"
        most += f" and {MAX_GAINS:,} buses × controllable buses"
        found = f"{world.nodes:,} buses, {count:,} with machines and {len(controls):,} controllable"
        raise InputError(f"the expert serves up to {most}; this case has {found}")
    if not len(controls):
        raise InputError("the expert needs a controllable bus")
    laplacian, inertia = world.case.laplacian(world.swing.slopes), buses.inertia[machines, None]
    spread = _kron(laplacian, buses.inertia > 0)

    power, frequency, states = slice(0, count), slice(count, 2 * count), 2 * count + 1  # w is held as w / M
    flow = np.zeros((states + len(controls),) * 2)
    flow[power, frequency] = math.tau * spread.T @ (laplacian @ spread) / inertia
    flow[frequency, power] = -np.eye(count)
    flow[frequency, frequency] = -(spread.T * buses.damping) @ spread / inertia
    flow[frequency, states:] = spread[controls].T * limit / inertia
    flow[states - 1, frequency] = spread.mean(0)
    held = linalg.expm(flow * world.dt)[:states] * math.exp(-world.dt / (2 * HORIZON))

    weights = linalg.block_diag(np.zeros((count, count)), spread.T @ spread / world.nodes, integral**2)
    effort = max(world.spec.effort, LEAST_EFFORT) * limit / limit.sum()
    gain = _regulator(held[:, :states], held[:, states:], weights / COSTLY_ERROR**2, effort).T

    gains = np.zeros((world.nodes, 3, len(controls)))
    gains[machines, 0], gains[machines, 1] = gain[power] / inertia, gain[frequency]
    # What a bus with no inertia injects relieves the machines at once, so their meters show w less that.
    gains[:, 2] = (buses.inertia == 0)[:, None] * (spread @ gains[machines, 0])
    return gains, gain[-1]


def _kron(laplacian: sparse.csc_array, kept: np.ndarray) -> np.ndarray:
    """T [buses, kept]: how the angles follow those of the kept buses, when no other bus's injection changes."""
    spread = np.zeros((len(kept), kept.sum()))
    spread[kept] = np.eye(kept.sum())
    if not kept.all():
        spread[~kept] = -splu(laplacian[~kept][:, ~kept]).solve(laplacian[~kept][:, kept].toarray())
    return spread


def _regulator(a: np.ndarray, b: np.ndarray, q: np.ndarray, r: np.ndarray) -> np.ndarray:
    """The K of u = K x that minimises Σ xᵀQx + uᵀ diag(r) u, where x ← A x + B u.

    Each pass doubles the horizon. That takes a few matrix products, and is many times faster than scipy's QZ method.
    """
    jump, reach, value = a, (b / r) @ b.T, q
    for _ in range(40):
        closed, spent = np.hsplit(np.linalg.solve(np.eye(len(a)) + reach @ value, np.hstack([jump, reach])), 2)
        more = jump.T @ value @ closed
        jump, reach, value = jump @ closed, reach + jump @ spent @ jump.T, value + more
        if abs(more).max() <= 1e-10 * abs(value).max():
            break
    return -np.linalg.solve(np.diag(r) + b.T @ value @ b, b.T @ value @ a)
