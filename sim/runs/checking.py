"""The command `check`."""

from sim.controllers.learned import GnnSpec
from sim.runs.build import build
from sim.scenario.schema import Scenario
from sim.sweeps.combinations import axes_of, combinations
from sim.training.command import prepare


def check_scenario(scenario: Scenario) -> None:
    if scenario.sweep is not None:  # every combination's keys and values, and the first one in full
        scenario = combinations(scenario, axes_of(scenario))[0].scenario
    controller = scenario.controller
    if scenario.train is not None and isinstance(controller, GnnSpec):
        prepare(scenario)
        if not (controller.weights or controller.layers):
            return  # there is nothing to run until it is trained
    build(scenario)
