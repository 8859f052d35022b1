"""The network to be trained."""

import torch

from agents.learned import Gnn
from agents.program import Program
from gnn.layers import LAYERS, Layer
from sim.errors import InputError
from sim.scenario.controllers import GnnSpec
from sim.scenario.schema import Scenario
from sim.scenario.train import TrainSpec
from sim.worlds.spec import ControllerSpec
from sim.worlds.world import World


def make_learner(scenario: Scenario, spec: TrainSpec, world: World) -> Program:
    if world.varies and (spec.method == "imitate" or any(layer.kind == "edge_variant" for layer in spec.layers or ())):
        reason = "the expert and an edge-variant layer each serve one world, and these training episodes vary"
        raise InputError(f"{reason}; set world.variants to []")
    if not isinstance(scenario.controller, GnnSpec):
        program = scenario.controller.build(world)
        if not scenario.controller.trainable or not list(program.parameters()):
            raise InputError(f"the controller '{scenario.controller.name}' has no parameters to train")
        return program
    controller = scenario.controller.model_copy(update=spec.wiring())
    if spec.layers is None:
        return controller.build(world)
    layers: list[Layer] = []
    sensing = world.sensing(controller.sensing)
    inputs = sensing.features
    graph = world.graph and world.graph.matrix
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(scenario.seed)
        for number, layer in enumerate(spec.layers):
            is_last = number == len(spec.layers) - 1
            outputs = layer.features or (sensing.outputs or world.actions or inputs if is_last else None)
            if outputs is None:
                raise InputError(f"layers.{number}.features: missing; only the last layer may leave it to the world")
            try:
                layers.append(LAYERS[layer.kind].fresh(inputs, outputs, graph, **layer.options(sensing.edge_features)))
            except ValueError as error:
                raise InputError(f"layers.{number}: {error}") from None
            inputs = outputs
    return controller.around(layers, world)


def learner_for(world: World, learner: Program, own_world: World, controller: ControllerSpec) -> Program:
    """Makes the learner's controller for another world than its own. The two share their parameters."""
    if isinstance(controller, GnnSpec) and isinstance(learner, Gnn):
        return controller.filled(learner, own_world).around([layer for _, layer in learner.network.stack], world)
    program = controller.build(world)
    try:
        program.load_state_dict(learner.state_dict(keep_vars=True), assign=True)
    except RuntimeError:
        raise InputError(f"the controller '{controller.name}' has other parameters in this world") from None
    return program
