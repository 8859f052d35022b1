"""What an intersection's controllers share. A leg is a neighbour, with the approach from it and the exit toward it.

Readings, with vehicles and steps as their units. Legs that an intersection lacks hold zeros, or −1 for a number.

    queue, near, waiting   [legs]             at the stop line; reaching it in this step; unable to enter the approach
    sent                   [legs · FORECAST]  of those counted into each exit, how many reach its end in each next step
    order                  [PHASES]           the green phase, then the others by their longest queue, then −1
    age, clock             [1]                the steps since the last switch, and since the start
    neighbour, facing      [legs]             its node number, and the number that this leg has there
    serves                 [legs]             the phase in which the approach has green
    saturation, flow       [legs]             the most that cross its stop line in a step, and the mean
    storage, travel        [legs]             the vehicles that it holds, and the steps that it takes
    turns                  [legs · legs]      the share of each approach that takes each exit
    distance               [1]                the steps of travel from the city's first intersection

An action is a score for each place in `order`, and the highest is given green.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from agents.program import Readings
from gnn.inbox import Heard, Inbox

PHASES = 4
FORECAST = 12


@dataclass(frozen=True)
class Timing:
    """Holds the timing of a signal, whose steps take `dt` seconds.

    After a switch of phase, nothing moves for `lost` steps, and no other switch may follow for `locked` steps.
    """

    dt: float
    lost: float
    locked: int


def from_neighbours(readings: Readings, inbox: Inbox, field: str) -> tuple[Tensor, Tensor, Tensor]:
    """Gives what each leg's neighbour said about that leg, in a field that is [legs · width].

    Returns the values [rows, legs, width], whether they were heard [rows, legs, 1], and their age [rows, legs, 1].
    """
    rows, legs = readings["neighbour"].shape

    def by_leg(heard: Heard, neighbour: Tensor, facing: Tensor) -> Tensor:
        mine = neighbour == heard.sender[:, None]
        theirs = heard[field].unflatten(1, (legs, -1))[torch.arange(len(mine)), (facing * mine).sum(1).long()]
        said = torch.cat([theirs, torch.ones_like(heard.age), heard.age], 1)
        return (mine[:, :, None] * said[:, None]).flatten(1)

    told = inbox.sum(by_leg, readings["neighbour"], readings["facing"]).view(rows, legs, -1)
    return told[..., :-2], told[..., -2:-1], told[..., -1:]


def brought_forward(due: Tensor, steps: Tensor) -> Tensor:
    """Gives a forecast [rows, legs, ahead] as it stands `steps` [rows, legs, 1] later. Zeros come in at its end."""
    ahead = torch.arange(due.shape[2]) + steps.long()
    return due.gather(2, ahead.clamp(max=due.shape[2] - 1)) * (ahead < due.shape[2])


def turns(readings: Readings) -> Tensor:
    """Gives the share of each approach's vehicles that takes each exit, [rows, approach, exit]."""
    legs = readings["queue"].shape[1]
    return readings["turns"].view(-1, legs, legs)


def served(readings: Readings) -> Tensor:
    """Says whether the phase at each place of the `order` gives each approach green, [rows, PHASES, legs]."""
    order = readings["order"][:, :, None]
    return (order == readings["serves"][:, None]) & (order >= 0)


def mean_saturation(readings: Readings) -> Tensor:
    """Gives the mean saturation flow [rows, 1] of the approaches that have a signal.

    Counts that are divided by it compare between small and large roads.
    """
    signalled = readings["serves"] >= 0
    total = (readings["saturation"] * signalled).sum(1, keepdim=True)
    return torch.where(total > 0, total / signalled.sum(1, keepdim=True).clamp(min=1), 1)
