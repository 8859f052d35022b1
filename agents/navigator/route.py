"""Which way a robot would go if it were alone: straight to its goal, or along the edge of what is in the way."""

import math
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from agents.navigator.body import TOP_SPEED, rays
from agents.program import Readings

HEADINGS = 32  # on a circle, of which number 0 points at the goal
LOOK_AHEAD = 0.35  # a heading is blocked by a hit that is nearer than this, and than the goal
BERTH = 0.08  # and that it would pass within this distance
HOMING = 5.0  # 1/s; near its goal a robot moves at this times its distance
TINY = 1e-12
PIECE_ROWS = 128  # every pair of a heading and a ray, for so many robots, stays in the processor's cache


class Route(NamedTuple):
    """Holds a robot's way in one step.

    turn      [rows, 1], how many headings to the left of the goal it lies; negative to the right
    left      [rows, dimensions], the direction that counts as left of the goal
    heading   [rows, dimensions], its direction
    velocity  [rows, dimensions], as fast along it as the robot can go, or as it should near its goal
    """

    turn: Tensor
    left: Tensor
    heading: Tensor
    velocity: Tensor

    @property
    def detour(self) -> Tensor:
        """What a robot remembers of it for the next step."""
        return torch.cat([self.turn, self.left], 1)


def no_detour(readings: Readings) -> Tensor:
    return readings["goal"].new_zeros(len(readings["goal"]), 1 + readings["goal"].shape[1])


def route(readings: Readings, detour: Tensor, cruise: Tensor | float) -> Route:
    """Finds the way of a robot that took this `detour` in the step before, and goes no faster than `cruise`.

    A robot that is blocked turns to the nearer free side. It keeps to that side, and to the edge of the same blocked
    sector, until it has turned all the way back to its goal. So it follows a wall out of a dead end.
    """
    position, _ = readings["state"].chunk(2, 1)
    offset = readings["goal"] - position
    distance = offset.norm(dim=1, keepdim=True)
    ahead = direction_of(offset)
    turn, left_before = detour[:, :1], detour[:, 1:]
    left = left_of(ahead)
    if ahead.shape[1] == 3:  # a detour keeps to its plane, since the level left of a goal overhead would spin
        kept = direction_of(left_before - (left_before * ahead).sum(1, keepdim=True) * ahead)
        left = torch.where(turn == 0, left, kept)
    blocked = _blocked(readings["ranges"], ahead, left, distance.clamp(max=LOOK_AHEAD))

    to_left = _edge(blocked, turn.abs())
    to_right = _edge(blocked.flip(1).roll(1, 1), turn.abs())
    goes_left = torch.where(turn == 0, to_left < to_right, turn > 0)
    turn = torch.where(goes_left, to_left, -to_right)
    angle = turn * (math.tau / HEADINGS)
    heading = angle.cos() * ahead + angle.sin() * left
    speed = torch.minimum(TOP_SPEED / heading.abs().amax(1, keepdim=True), HOMING * distance).clamp(max=cruise)
    return Route(turn, left, heading, speed * heading)


def direction_of(vectors: Tensor) -> Tensor:
    """Scales vectors [rows, dimensions] to a length of 1. A vector of zeros gives the first axis."""
    nudged = torch.cat([vectors[:, :1] + TINY, vectors[:, 1:]], 1)
    return nudged / nudged.norm(dim=1, keepdim=True)


def left_of(ahead: Tensor) -> Tensor:
    """Gives the level direction to the left of each direction [rows, dimensions]."""
    return direction_of(torch.cat([-ahead[:, 1:2], ahead[:, :1], torch.zeros_like(ahead[:, 2:])], 1))


def _blocked(ranges: Tensor, ahead: Tensor, left: Tensor, reach: Tensor) -> Tensor:
    """Says whether each heading is blocked, [rows, HEADINGS], counting anticlockwise from `ahead`.

    A hit at the range ρ blocks the headings whose cosine with its ray is above √(1 − (BERTH/ρ)²).
    """
    directions = rays(ahead.shape[1], ahead.dtype).T
    least_cosine = (1 - (BERTH / ranges.clamp(min=BERTH)).square()).sqrt()
    least_cosine = least_cosine + 2 * (ranges >= reach)
    by_ray = torch.stack([ahead @ directions, left @ directions, least_cosine])
    if len(ranges) <= PIECE_ROWS or not ranges.is_cpu:
        return _is_within_any(by_ray)
    return torch.cat([_is_within_any(piece) for piece in by_ray.detach().split(PIECE_ROWS, 1)])


def _is_within_any(by_ray: Tensor) -> Tensor:
    """Tests each heading against each ray, of which `by_ray` [3, rows, rays] has the direction and the least cosine."""
    excess = _headings(by_ray.dtype) @ by_ray.flatten(1)
    return excess.view(HEADINGS, *by_ray.shape[1:]).amax(2).T > 0


@cache
def _headings(dtype: torch.dtype) -> Tensor:
    """Gives the cosine and the sine of each heading, and −1: [HEADINGS, 3]."""
    with torch.inference_mode(False):  # training shares this
        angle = torch.arange(HEADINGS, dtype=dtype) * (math.tau / HEADINGS)
        return torch.stack([angle.cos(), angle.sin(), -torch.ones_like(angle)], 1)


def _edge(blocked: Tensor, before: Tensor) -> Tensor:
    """Gives the first free heading after the last blocked one up to `before`. It is 0 if there is no such pair."""
    number = torch.arange(HEADINGS, dtype=before.dtype)
    last_blocked = torch.where(blocked & (number <= before), number, -1).amax(1, keepdim=True)
    first_free = torch.where(blocked | (number <= last_blocked), HEADINGS, number).amin(1, keepdim=True)
    return first_free % HEADINGS
