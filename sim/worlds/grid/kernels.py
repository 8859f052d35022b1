"""The swing equations over one control period, and the adjoint of that. Each episode is solved on its own.

The method is the two-stage, second-order, L-stable diagonally implicit Runge–Kutta method. With a = γh, a stage
from the base (θ̂, ω̂) solves for ω, by Newton's method on the sparse symmetric matrix M/a + D + a L(θ):

    M (ω − ω̂) / a = p − D ω − export(θ),        θ = θ̂ + a ω

The first stage's base is the state; the second's lies REACH times as far as the first stage went. θ, p and the export
are deviations from the steady state. A bus with M = D = 0 needs no special case: its equation is a constraint.
"""

from typing import NamedTuple

import numpy as np

from gnn.kernels.compiling import kernel

GAMMA = 1 - 0.5**0.5
REACH = (1 - GAMMA) / GAMMA
TOLERANCE = 1e-6  # radians in Newton's last correction, which leaves an error about a thousand times smaller
# These four matter only once a line nears 90° or a bus is cut off. They keep the iteration finite there.
ITERATIONS = 30
LONGEST_MOVE = 0.5
LEAST_SLOPE = 0.05
LEAST_PIVOT = 1e-9


class Branches(NamedTuple):
    """Holds each line's two ends, its steady flow, and its entry in the factor. Each field is [lines]."""

    start: np.ndarray
    end: np.ndarray
    flow: np.ndarray
    entry: np.ndarray


class Pattern(NamedTuple):
    """Says where the factor has entries below the diagonal.

    Bus i's column holds rows[first[i]:last[i]], and the buses are eliminated in this `order`.
    """

    order: np.ndarray
    first: np.ndarray
    last: np.ndarray
    rows: np.ndarray


@kernel
def factorize(
    lines: Branches, pattern: Pattern, weight: np.ndarray, own: np.ndarray, pivots: np.ndarray, lower: np.ndarray
) -> None:
    """Factorizes diag(own) + the Laplacian of `weight` as (I + lower) diag(pivots) (I + lower)ᵀ."""
    order, first, last, rows = pattern
    lower[:] = 0.0
    for bus in range(len(own)):
        pivots[bus] = own[bus] + LEAST_PIVOT
    for line in range(len(weight)):
        pivots[lines.start[line]] += weight[line]
        pivots[lines.end[line]] += weight[line]
        lower[lines.entry[line]] -= weight[line]
    for bus in order:
        for entry in range(first[bus], last[bus]):
            row = rows[entry]
            ratio = lower[entry] / pivots[bus]
            pivots[row] -= ratio * lower[entry]
            target = first[row]
            for below in range(entry + 1, last[bus]):
                while rows[target] != rows[below]:
                    target += 1
                lower[target] -= ratio * lower[below]
            lower[entry] = ratio


@kernel
def _solve(pattern: Pattern, pivots: np.ndarray, lower: np.ndarray, x: np.ndarray) -> None:
    """Replaces `x` by the solution of the factorized system whose right side it is."""
    order, first, last, rows = pattern
    for bus in order:
        for entry in range(first[bus], last[bus]):
            x[rows[entry]] -= lower[entry] * x[bus]
    for bus in order[::-1]:
        total = x[bus] / pivots[bus]
        for entry in range(first[bus], last[bus]):
            total -= lower[entry] * x[rows[entry]]
        x[bus] = total


@kernel
def _subtract_export(lines: Branches, circuits: np.ndarray, angle: np.ndarray, power: np.ndarray) -> None:
    """Takes from each bus's `power` what its lines carry away beyond the steady flow."""
    start, end, steady, _ = lines
    susceptance, across = circuits[0], circuits[1]
    for line in range(len(start)):
        flow = susceptance[line] * np.sin(across[line] + angle[start[line]] - angle[end[line]]) - steady[line]
        power[start[line]] -= flow
        power[end[line]] += flow


@kernel
def _slopes(lines: Branches, circuits: np.ndarray, angle: np.ndarray, weight: np.ndarray) -> None:
    """Fills `weight` with the derivative of each line's flow by the angle across it."""
    start, end, _, _ = lines
    susceptance, across = circuits[0], circuits[1]
    for line in range(len(start)):
        weight[line] = susceptance[line] * max(
            np.cos(across[line] + angle[start[line]] - angle[end[line]]), LEAST_SLOPE
        )


@kernel
def _add_laplacian(lines: Branches, weight: np.ndarray, x: np.ndarray, sign: float, total: np.ndarray) -> None:
    """Adds sign · L x to `total`, where L is the Laplacian of `weight`."""
    for line in range(len(weight)):
        flow = sign * weight[line] * (x[lines.start[line]] - x[lines.end[line]])
        total[lines.start[line]] += flow
        total[lines.end[line]] -= flow


@kernel
def forward(
    lines: Branches,
    pattern: Pattern,
    damping: np.ndarray,
    a: float,
    stages: int,
    inertias: np.ndarray,
    circuits: np.ndarray,
    state: np.ndarray,
    path: np.ndarray,
) -> None:
    """Turns `state` [3, episodes, buses] from (θ, ω, p) into (θ, ω, export), a control period later.

    inertias  [episodes, buses], M
    circuits  [episodes, 2, lines], each line's susceptance, zero if it is open, and the steady angle across it
    path      [episodes, stages, buses], filled with each stage's θ; or [episodes, 0, buses]
    """
    buses = len(damping)
    pivots, move, base_angle, base_speed, old_angle, old_speed = np.empty((6, buses))
    weight = np.empty(len(lines.start))
    lower = np.empty(len(pattern.rows))
    for episode in range(state.shape[1]):
        angle = state[0, episode]
        speed = state[1, episode]
        power = state[2, episode]
        present = circuits[episode]
        inertia = inertias[episode]
        own = (inertia / a + damping) / a
        for stage in range(stages):
            for bus in range(buses):
                if stage % 2 == 0:
                    old_angle[bus], old_speed[bus] = angle[bus], speed[bus]
                base_angle[bus] = old_angle[bus] + REACH * (angle[bus] - old_angle[bus])
                base_speed[bus] = old_speed[bus] + REACH * (speed[bus] - old_speed[bus])
                angle[bus] = base_angle[bus] + a * speed[bus]
            for iteration in range(ITERATIONS):
                if iteration >= 2 or stage + iteration == 0:  # an old factor serves for as long as it converges fast
                    _slopes(lines, present, angle, weight)
                    factorize(lines, pattern, weight, own, pivots, lower)
                for bus in range(buses):
                    move[bus] = (
                        power[bus] - damping[bus] * speed[bus] - inertia[bus] * (speed[bus] - base_speed[bus]) / a
                    )
                _subtract_export(lines, present, angle, move)
                _solve(pattern, pivots, lower, move)
                longest = 0.0
                for bus in range(buses):
                    longest = max(longest, abs(move[bus]))
                share = LONGEST_MOVE / max(longest, LONGEST_MOVE)
                for bus in range(buses):
                    angle[bus] += share * move[bus]
                    speed[bus] += share / a * move[bus]
                if longest < TOLERANCE:
                    break
            if path.shape[1]:
                for bus in range(buses):
                    path[episode, stage, bus] = angle[bus]
        power[:] = 0.0
        _subtract_export(lines, present, angle, power)
        for bus in range(buses):
            power[bus] = -power[bus]


@kernel
def backward(
    lines: Branches,
    pattern: Pattern,
    damping: np.ndarray,
    a: float,
    stages: int,
    inertias: np.ndarray,
    circuits: np.ndarray,
    gradient: np.ndarray,
    path: np.ndarray,
) -> None:
    """Turns the `gradient` with respect to the result of `forward` into that with respect to its argument."""
    buses = len(damping)
    pivots, dual, old_angle, old_speed = np.zeros((4, buses))
    weight = np.empty(len(lines.start))
    lower = np.empty(len(pattern.rows))
    for episode in range(gradient.shape[1]):
        angle = gradient[0, episode]
        speed = gradient[1, episode]
        power = gradient[2, episode]
        inertia = inertias[episode]
        own = (inertia / a + damping) / a
        for stage in range(stages - 1, -1, -1):
            _slopes(lines, circuits[episode], path[episode, stage], weight)
            if stage == stages - 1:
                _add_laplacian(lines, weight, power, 1.0, angle)
                power[:] = 0.0
            factorize(lines, pattern, weight, own, pivots, lower)
            for bus in range(buses):
                dual[bus] = angle[bus] + speed[bus] / a
            _solve(pattern, pivots, lower, dual)
            _add_laplacian(lines, weight, dual, -1.0, angle)
            for bus in range(buses):
                power[bus] += dual[bus]
                speed[bus] = inertia[bus] * dual[bus] / a
                if stage % 2:
                    old_angle[bus], old_speed[bus] = (1 - REACH) * angle[bus], (1 - REACH) * speed[bus]
                    angle[bus], speed[bus] = REACH * angle[bus], REACH * speed[bus]
                else:
                    angle[bus], speed[bus] = angle[bus] + old_angle[bus], speed[bus] + old_speed[bus]
