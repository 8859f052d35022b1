"""The quick form of `check`: it reads what a scenario names, and builds nothing. So it needs no torch."""

from collections.abc import Sequence

from sim.links.model import LinkModel, Outage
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
    site = Site(world, scenario.seed)
    _survey_links(scenario, site, scenario.links, "links")
    for number, stack in enumerate((scenario.train and scenario.train.links) or ()):
        _survey_links(scenario, site, [ranged.model for ranged in stack], f"train.links.{number}")


def _survey_links(scenario: Scenario, site: Site, models: Sequence[LinkModel], key: str) -> None:
    earlier: list[LinkModel] = []
    for number, model in enumerate(models):
        if scenario.controller.kind != "expert" or isinstance(model, Outage):  # no other fault reaches an expert
            with blamed(scenario, f"{key}.{number}"):
                earlier.append(site.prepared(model, earlier))
