"""The quick form of `check`: it reads what a scenario names, and builds nothing. So it needs no torch."""

from sim.links.site import Site
from sim.scenario.schema import Scenario, blamed
from sim.sweeps.combinations import axes_of, combinations


def survey(scenario: Scenario) -> None:
    """Raise InputError if a file cannot be read, or a node or a link that is named does not exist."""
    if scenario.sweep is not None:  # every combination's keys and values, and the first one's files
        scenario = combinations(scenario, axes_of(scenario))[0].scenario
    with blamed(scenario, "world"):
        world = scenario.world.survey(scenario)
    with blamed(scenario, "controller"):
        scenario.controller.survey(scenario.world.name)
    if isinstance(labels := scenario.output.record.nodes, list):
        with blamed(scenario, "output.record"):
            world.find(labels)
    site, centralized = Site(world, scenario.seed), scenario.controller.kind == "expert"
    site.prepared(scenario, scenario.links, "links", centralized)
    for number, stack in enumerate((scenario.train and scenario.train.links) or ()):
        site.prepared(scenario, [ranged.model for ranged in stack], f"train.links.{number}", centralized)
