"""Turns the `sweep` section into a scenario for each combination of its values."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

from sim.errors import InputError
from sim.graph import linked_pairs
from sim.runs.fingerprint import fingerprint, pin_own_code
from sim.scenario.build import build_world
from sim.scenario.loading import load
from sim.scenario.schema import Scenario, blamed
from sim.sweeps.labels import described, labelled
from sim.sweeps.statistics import NO_OUTAGE

MOST_COMBINATIONS = 100_000


@dataclass(frozen=True)
class Combination:
    """Describes one run of a sweep.

    `labels` names its value on each axis. `name` is its folder's, and changes with anything that it depends on.
    """

    labels: dict[str, str]
    scenario: Scenario
    name: str


def axes_of(scenario: Scenario) -> dict[str, dict[str, Any]]:
    """Gives, for each swept key, its values by their labels."""
    if scenario.sweep is None:
        raise InputError(f"{scenario.source}: sweep: missing; for example, sweep: {{links.0.p: [0, 0.3]}}")
    axes = {}
    for key, values in scenario.sweep.items():
        with blamed(scenario, f"sweep.{key}"):
            axes[key] = _outages(scenario, values) if isinstance(values, str) else labelled(values)
    if (count := math.prod(map(len, axes.values()))) > MOST_COMBINATIONS:
        raise InputError(f"{scenario.source}: sweep: {count:,} combinations, and the limit is {MOST_COMBINATIONS:,}")
    return axes


def combinations(scenario: Scenario, axes: dict[str, dict[str, Any]]) -> list[Combination]:
    """Checks the scenario of every combination of the axes' values. Raises InputError."""
    choices = [dict(zip(axes, choice, strict=True)) for choice in product(*axes.values())]
    scenarios = [_combined(scenario, axes, labels) for labels in choices]
    pin_own_code(scenarios)
    return [Combination(labels, one, fingerprint(one)) for labels, one in zip(choices, scenarios, strict=True)]


def _combined(scenario: Scenario, axes: dict[str, dict[str, Any]], labels: dict[str, str]) -> Scenario:
    """Gives the scenario of the one run that has the value with these labels on each axis."""
    overrides: dict[str, Any] = {"sweep": None, "output.report": False}
    if "record" not in scenario.output.model_fields_set:
        overrides["output.record"] = False
    if scenario.engine.kind == "ray" and not sweeps_engines(scenario):
        overrides["engine"] = "local"  # the runs are spread over the actors, each of them whole
    for key in sorted(axes, key=lambda key: key.count(".")):  # a whole section is replaced before any key within it
        overrides[key] = axes[key][labels[key]]
    try:
        return load(scenario, overrides)
    except InputError as error:
        raise InputError(f"{error}\n(in the sweep's combination {described(labels)})") from None


def sweeps_engines(scenario: Scenario) -> bool:
    """Says whether an axis sets the engine, in which case the runs take turns in this process."""
    return any(key.partition(".")[0] == "engine" for key in scenario.sweep or ())


def _outages(scenario: Scenario, which: str) -> dict[str, Any]:
    """Gives the values of `each-node` or `each-link`: no outage, and then each node or each link alone."""
    world = build_world(scenario)
    if which == "each-node":
        outages: dict[str, Any] = {label: [label] for label in world.labels}
    elif world.graph is None:
        raise InputError("each-link needs a fixed graph, and the nodes of this world move")
    else:
        pairs = [[world.labels[end] for end in pair] for pair in linked_pairs(world.graph.matrix).T]
        outages = {" – ".join(pair): [pair] for pair in pairs}
    return {NO_OUTAGE: []} | outages
