"""From the `sweep` section to a scenario for each combination."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from sim.errors import InputError
from sim.links.pairs import linked_pairs
from sim.runs.fingerprint import fingerprint
from sim.scenario.build import build_world
from sim.scenario.loading import load
from sim.scenario.schema import Scenario, blamed
from sim.sweeps.statistics import NO_OUTAGE

MOST_COMBINATIONS = 100_000


@dataclass(frozen=True)
class Combination:
    """`labels` names its value on each axis. `name` is its folder's, and changes with anything that it depends on."""

    labels: dict[str, str]
    scenario: Scenario
    name: str


def axes_of(scenario: Scenario) -> dict[str, dict[str, Any]]:
    """For each swept key, its values by their labels."""
    if scenario.sweep is None:
        raise InputError(f"{scenario.source}: sweep: missing; for example, sweep: {{links.0.p: [0, 0.3]}}")
    axes = {}
    for key, values in scenario.sweep.items():
        with blamed(scenario, f"sweep.{key}"):
            axes[key] = _outages(scenario, values) if isinstance(values, str) else _labelled(values)
    if (count := math.prod(map(len, axes.values()))) > MOST_COMBINATIONS:
        raise InputError(f"{scenario.source}: sweep: {count:,} combinations, and the limit is {MOST_COMBINATIONS:,}")
    return axes


def combinations(scenario: Scenario, axes: dict[str, dict[str, Any]]) -> list[Combination]:
    common: dict[str, Any] = {"sweep": None, "output.report": False}
    if "record" not in scenario.output.model_fields_set:
        common["output.record"] = False
    if scenario.engine.kind == "ray" and not sweeps_engines(scenario):
        common["engine"] = "local"  # the runs are spread over the actors, each of them whole
    found = []
    for choice in product(*axes.values()):
        labels = dict(zip(axes, choice, strict=True))
        # A whole section is replaced before any key within it.
        values = {key: axes[key][labels[key]] for key in sorted(axes, key=lambda key: key.count("."))}
        try:
            combined = load(scenario, common | values)
        except InputError as error:
            raise InputError(f"{error}\n(in the sweep's combination {described(labels)})") from None
        found.append(Combination(labels, combined, fingerprint(combined)))
    return found


def sweeps_engines(scenario: Scenario) -> bool:
    return any(key.partition(".")[0] == "engine" for key in scenario.sweep or ())


def described(labels: Mapping[str, str]) -> str:
    return ", ".join(f"{key}={label}" for key, label in labels.items())


def _labelled(values: list[Any] | dict[str, Any]) -> dict[str, Any]:
    if isinstance(values, dict):
        return values
    labelled = {_label(value): value for value in values}
    if len(labelled) < len(values):
        raise InputError("two of its values look alike; drop one, or name them: {first: ..., second: ...}")
    return labelled


def _label(value: Any) -> str:
    if isinstance(value, Mapping):
        keys = ", ".join(f"{key}={_label(item)}" for key, item in value.items() if key != "kind")
        return _label(value.get("kind", "")) + (f"({keys})" if keys else "")
    if isinstance(value, list | tuple):
        return (" + " if any(isinstance(item, Mapping) for item in value) else " ").join(map(_label, value)) or "none"
    text = "none" if value is None else str(value)
    return text.rpartition(":")[2] if ".py:" in text else Path(text).name if isinstance(value, Path) else text


def _outages(scenario: Scenario, which: str) -> dict[str, Any]:
    """No outage, and then each node alone or each link alone."""
    world = build_world(scenario)
    if which == "each-node":
        outages: dict[str, Any] = {label: [label] for label in world.labels}
    elif world.graph is None:
        raise InputError("each-link needs a fixed graph, and the nodes of this world move")
    else:
        pairs = [[world.labels[end] for end in pair] for pair in linked_pairs(world.graph.matrix).T]
        outages = {" – ".join(pair): [pair] for pair in pairs}
    return {NO_OUTAGE: []} | outages
