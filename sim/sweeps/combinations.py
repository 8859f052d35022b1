"""Turns the `sweep` section into a scenario for each combination of its values."""

import hashlib
import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

from sim.errors import InputError, suggestion
from sim.graph import linked_pairs
from sim.runs.fingerprint import fingerprint, pin_own_code
from sim.scenario.build import build_world
from sim.scenario.loading import load
from sim.scenario.schema import Scenario, blamed
from sim.sweeps.labels import described, labelled
from sim.sweeps.statistics import NO_OUTAGE

MOST_COMBINATIONS = 100_000
LAYOUT = ("across", "panels", "against")  # the keys of `output` that change only how a sweep is shown


@dataclass(frozen=True)
class Combination:
    """Describes one run of a sweep.

    `labels` names its value on each axis. `name` is its folder's, and changes with anything that it depends on.
    Its `command` is `run`, `train` or `tune`. A run may take its controller from a `preparation` of one of the other
    kinds, which several combinations share.
    """

    labels: dict[str, str]
    scenario: Scenario
    command: str
    fingerprint: str
    preparation: "Combination | None" = None

    @property
    def name(self) -> str:
        if self.preparation is None:
            return self.fingerprint
        digest = hashlib.sha256(f"{self.fingerprint} {self.preparation.name}".encode()).hexdigest()
        return digest[: len(self.fingerprint)]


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

    @cache
    def preparation(command: str, *shared: tuple[str, str]) -> Combination:
        own = _combined(scenario, {key: axes[key] for key, _ in shared}, dict(shared))
        pin_own_code([own])
        return Combination(dict(shared), own, command, f"{command}-{fingerprint(own)}")

    planned = []
    for labels, one in zip(choices, scenarios, strict=True):
        command, per = _preparing(one, axes)
        if per is None:
            planned.append(Combination(labels, one, command, fingerprint(one)))
        else:
            shared = [(key, labels[key]) for key in axes if key in per or key.split(".")[0] in ("controller", command)]
            planned.append(Combination(labels, one, "run", fingerprint(one), preparation(command, *shared)))
    return planned


def _preparing(scenario: Scenario, axes: Collection[str]) -> tuple[str, list[str] | None]:
    """Gives the command that makes a combination's controller, and the keys in its section's `per`.

    The command runs once for each value of those keys. They are None if each combination runs the command itself.
    """
    controller = scenario.controller
    numbers = controller.numbers().keys()
    tuned = scenario.tune and set(scenario.tune.keys or numbers - {"hold", "wait"})
    sections = {"train": scenario.train, "tune": scenario.tune}
    applies = {"train": controller.trainable, "tune": tuned and tuned <= numbers}
    for command, spec in sections.items():
        for key in (spec and spec.per) or ():
            if key not in axes:
                raise InputError(f"{scenario.source}: {command}.per: '{key}' is not swept; {suggestion(key, axes)}")
        if spec and applies[command] and (spec.per_combination or spec.per is not None):
            return command, spec.per
    return "run", None


def _combined(scenario: Scenario, axes: dict[str, dict[str, Any]], labels: dict[str, str]) -> Scenario:
    """Gives the scenario of the one run that has the value with these labels on each axis."""
    overrides: dict[str, Any] = {"sweep": None, "output.report": False}
    overrides |= {f"output.{key}": None for key in LAYOUT if getattr(scenario.output, key) is not None}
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
