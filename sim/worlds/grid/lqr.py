"""The design of the centralized expert: a linear-quadratic regulator with integral action, for the slow swings.

The lines are linearised at the steady state, and the buses with no inertia are eliminated (Kron reduction), so that
the buses' frequencies are T f, where f is that of the machines. With w the power drawn from each machine:

    M ḟ = Tᵀu − w − TᵀDT f        ẇ = 2π TᵀLT f        ż = mean(T f)

w is measured, so a load step or a line trip shows in the state one step later, with no estimator. The weights are
those of the world's cost. No control can change Σ w, so the cost is discounted, over HORIZON seconds.

A regulator must know how far a swing turns in a control period. For a fast swing a small error in the model, or one
tripped line, makes that guess wrong by half a cycle. So the regulator sees only the slow modes, and the fast ones get
the gains of `agents.bus.gains`, which damp a swing of any frequency.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from agents.bus.gains import gain_ceiling, safe_feedforward
from agents.program import Readings
from sim.errors import InputError
from sim.worlds.grid.world import COSTLY_ERROR, Grid

MAX_MACHINES = 400
MAX_GAINS = 2_000_000
HORIZON = 100.0
LEAST_EFFORT = 1e-6  # free control has no finite gain
SLOW_TURN = 1.5  # the radians by which a slow mode turns in a control period, at most
FAST_GAIN = 0.5  # the share of each bus's ceiling that acts on the fast modes
TOLERABLE_JITTER = 0.005  # Hz; where a power meter's noise could move the frequency this far, the regulator is calmed


@dataclass(frozen=True)
class SwingModes:
    """Holds some modes of the machines' swings. Their shapes V are scaled so that VᵀMV = I.

    stiffness  [modes], the square of each mode's frequency in rad/s
    shapes     [machines, modes], V
    at_buses   [buses, modes], T V
    """

    stiffness: np.ndarray
    shapes: np.ndarray
    at_buses: np.ndarray


def design(world: Grid, integral: float) -> tuple[np.ndarray, np.ndarray]:
    """Gives the gains of the controllable buses' actions on the readings, [buses, 3, controls], and on z, [controls].

    The readings are power, frequency and control. z has the weight of a frequency error of `integral` · z.
    """
    buses = world.buses
    machines = np.flatnonzero(buses.inertia)
    controls = np.flatnonzero(buses.limit)
    _require_servable(world.nodes, len(machines), len(controls))
    inertia = buses.inertia[machines]
    laplacian = world.case.laplacian(world.swing.slopes)
    spread = _kron(laplacian, buses.inertia > 0)
    stiffness, shapes = linalg.eigh(math.tau * spread.T @ (laplacian @ spread), np.diag(inertia))
    is_slow = stiffness * world.dt**2 <= SLOW_TURN**2
    slow = SwingModes(stiffness[is_slow], shapes[:, is_slow], spread @ shapes[:, is_slow])

    on_power, on_frequency, on_push, on_integral = _slow_gains(world, slow, integral)
    gains = np.zeros((world.nodes, 3, len(controls)))
    gains[machines, 0] = slow.shapes @ on_power
    gains[machines, 1] = inertia[:, None] * slow.shapes @ on_frequency
    gains[:, 2] = slow.at_buses @ on_push
    # What a bus with no inertia injects relieves the machines at once, so their meters show w less that.
    gains[:, 2] += (buses.inertia == 0)[:, None] * (spread @ gains[machines, 0])

    # The fast modes swing about the point that the regulator's own injection sets.
    fast_power, fast_frequency = _fast_gains(world, shapes[:, ~is_slow])
    injection = (controls[:, None] == machines) * buses.limit[controls, None]
    kept = np.eye(len(controls)) - injection @ fast_power
    gains = gains @ kept
    gains[machines, 0] += fast_power
    gains[machines, 1] += fast_frequency
    return gains, on_integral[0] @ kept


def _require_servable(buses: int, machines: int, controls: int) -> None:
    if max(machines, controls) > MAX_MACHINES or buses * controls > MAX_GAINS:
        most = f"{MAX_MACHINES} machines, {MAX_MACHINES} controllable buses"
        most += f" and {MAX_GAINS:,} buses × controllable buses"
        found = f"{buses:,} buses, {machines:,} with machines and {controls:,} controllable"
        raise InputError(f"the expert serves up to {most}; this case has {found}")
    if not controls:
        raise InputError("the expert needs a controllable bus")


def _slow_gains(world: Grid, modes: SwingModes, integral: float) -> list[np.ndarray]:
    """Gives the regulator's gains on the modes' power, frequency and last push, each [modes, controls], and on z.

    A mode's push is the part of the control that acts on it.
    """
    buses = world.buses
    limit = buses.limit[buses.limit > 0]
    count = len(modes.stiffness)
    power, frequency, last_push = (slice(part * count, (part + 1) * count) for part in range(3))
    states = 3 * count + 1
    push = modes.at_buses[buses.limit > 0].T * limit

    flow = np.zeros((states + len(limit),) * 2)
    flow[power, frequency] = np.diag(modes.stiffness)
    flow[frequency, power] = -np.eye(count)
    flow[frequency, frequency] = -(modes.at_buses.T * buses.damping) @ modes.at_buses
    flow[frequency, states:] = push
    flow[states - 1, frequency] = modes.at_buses.mean(0)
    held = linalg.expm(flow * world.dt)[:states]
    held[last_push] = 0
    held[last_push, states:] = push
    held *= math.exp(-world.dt / (2 * HORIZON))

    error = modes.at_buses.T @ modes.at_buses / (world.nodes * COSTLY_ERROR**2)
    change = _weight_on_change(world) * world.dt**2 * error
    on_states = linalg.block_diag(np.zeros((count, count)), error, change, (integral / COSTLY_ERROR) ** 2)
    on_actions = np.diag(max(world.spec.effort, LEAST_EFFORT) * limit / limit.sum()) + push.T @ change @ push
    # The cost of a change couples the action to the last push. Counting the action from its cheapest value undoes that.
    coupling = np.zeros((len(limit), states))
    coupling[:, last_push] = push.T @ change
    cheapest = np.linalg.solve(on_actions, coupling)
    drift, effect = np.hsplit(held, [states])
    gain = cheapest + _regulator(drift + effect @ cheapest, effect, on_states - coupling.T @ cheapest, on_actions)
    return np.split(gain.T, [count, 2 * count, 3 * count])


def _weight_on_change(world: Grid) -> float:
    """Gives the weight on a change of control, which keeps light machines from following their meters' noise."""
    buses = world.buses
    machines = buses.inertia > 0
    noise = world.spec.noise.power * buses.size[machines].sum()
    jitter = noise * world.dt / (buses.inertia + world.dt * buses.damping / 2)[machines].sum()
    return float(jitter / TOLERABLE_JITTER) ** 4


def _fast_gains(world: Grid, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gives the gains [machines, controls] on power and on frequency that damp the modes of these `shapes` alone."""
    buses = world.buses
    machines = np.flatnonzero(buses.inertia)
    controls = np.flatnonzero(buses.limit)
    own = Readings({name: torch.from_numpy(getattr(buses, name)[machines]) for name in ("inertia", "damping", "limit")})
    feedforward = safe_feedforward(own, world.dt) * (own["limit"] > 0)
    gain = FAST_GAIN * gain_ceiling(own, feedforward, world.dt) * own["limit"]
    part = shapes @ shapes.T * buses.inertia[machines]  # takes frequencies, or in transpose powers, to their fast part
    as_action = part @ ((machines[:, None] == controls) / buses.limit[controls])
    return part * feedforward.numpy() @ as_action, -part.T * gain.numpy() @ as_action


def _kron(laplacian: sparse.csc_array, kept: np.ndarray) -> np.ndarray:
    """Gives T [buses, kept]: how the angles follow those of the kept buses, when no other bus's injection changes."""
    spread = np.zeros((len(kept), kept.sum()))
    spread[kept] = np.eye(kept.sum())
    if not kept.all():
        spread[~kept] = -splu(laplacian[~kept][:, ~kept]).solve(laplacian[~kept][:, kept].toarray())
    return spread


def _regulator(a: np.ndarray, b: np.ndarray, q: np.ndarray, r: np.ndarray) -> np.ndarray:
    """Gives the K of u = K x that minimises Σ xᵀQx + uᵀRu, where x ← A x + B u.

    Each pass doubles the horizon. That takes a few matrix products, and is many times faster than scipy's QZ method.
    """
    jump = a
    reach = b @ np.linalg.solve(r, b.T)
    value = q
    for _ in range(40):
        closed, spent = np.hsplit(np.linalg.solve(np.eye(len(a)) + reach @ value, np.hstack([jump, reach])), 2)
        more = jump.T @ value @ closed
        reach = reach + jump @ spent @ jump.T
        jump = jump @ closed
        value = value + more
        if abs(more).max() <= 1e-10 * abs(value).max():
            break
    return -np.linalg.solve(r + b.T @ value @ b, b.T @ value @ a)
