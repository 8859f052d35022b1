"""The command `train`: a training, and then a run of the scenario with its weights."""

from dataclasses import replace

import pandas as pd

from agents.program import Program
from sim.engines.job import Job
from sim.errors import InputError, is_user_code
from sim.progress import Progress
from sim.runs.checkpoint import CheckpointFile
from sim.runs.fingerprint import fingerprint
from sim.runs.folder import CHECKPOINT, Destination, clear_but_checkpoint, staged
from sim.runs.locality import breach_of_locality
from sim.runs.running import run_files, write_run
from sim.runs.summary import write_summary
from sim.scenario.build import build, build_world, require_separate_rows
from sim.scenario.hardware import is_to_be_compiled
from sim.scenario.loading import load
from sim.scenario.memory import require_training_memory
from sim.scenario.schema import Scenario, blamed
from sim.scenario.train import TrainSpec
from sim.training.conditions import Conditions
from sim.training.learner import learner_for, make_learner
from sim.training.loop import Trainer
from sim.training.methods import METHODS
from sim.training.penalties import network_penalty
from sim.worlds.world import World

WEIGHTS = "weights.safetensors"


def prepare(scenario: Scenario) -> tuple[Job, Program, Trainer]:
    """Builds the job, the program to train and its trainer. It finds all that can be found wrong before training."""
    spec = scenario.train
    if spec is None:
        raise InputError(f"{scenario.source}: train: missing; `gnn-sim init flocking` writes a scenario that has one")
    world = build_world(scenario)
    with blamed(scenario, "train"):
        if spec.method != "imitate" and not world.differentiable:
            raise InputError("this world's actions have no gradient, so it trains only by train.method: imitate")
        learner = make_learner(scenario, spec, world)
    trained_modules = [module for module in learner.modules() if module.training]  # the user may have frozen some
    job = build(scenario, world, learner)
    conditions = Conditions(scenario, _for_training(job, spec), spec.links)
    others = [_in_another_world(scenario, spec, learner, world, number) for number in range(len(spec.worlds))]
    with blamed(scenario, "train"):
        for turn in others or [conditions]:
            require_training_memory(turn.job, spec.batch, spec.longest_gradient(turn.job.world.steps))
        method = METHODS[spec.method](spec, conditions, others)
        trainer = Trainer(learner, trained_modules, method, network_penalty(spec, job))
        if (is_user_code(learner) or not scenario.controller.is_bundled) and not learner.global_information:
            with trainer.training_mode(0):
                require_separate_rows(learner)
                if breach := breach_of_locality(job):
                    raise InputError(f"{type(learner).__name__} mixes the rows of different nodes: {breach}")
    return job, learner, trainer


def _for_training(job: Job, spec: TrainSpec) -> Job:
    return replace(job, compiled=is_to_be_compiled(job, spec.iterations * spec.longest_gradient(job.world.steps)))


def _in_another_world(scenario: Scenario, spec: TrainSpec, learner: Program, own: World, number: int) -> Conditions:
    """Gives the conditions in one of `train.worlds`, with a program that has the learner's own parameters."""
    changes = {f"world.{key}": value for key, value in spec.worlds[number].items()}
    other = load(
        scenario, changes | {"engine": "local", "engine.compile": scenario.engine.compile, "output.record": False}
    )
    world = build_world(other)
    with blamed(scenario, f"train.worlds.{number}"):
        program = learner_for(world, learner, own, scenario.controller)
    return Conditions(other, _for_training(build(other, world, program), spec), spec.links)


def train_scenario(scenario: Scenario, destination: Destination, progress: Progress) -> None:
    job, learner, trainer = prepare(scenario)
    world = job.world
    report = bool(destination.report_files)
    writes = [WEIGHTS, "training.csv", *run_files(scenario, job, compare=False, with_expert=report)]
    with staged(destination, writes, scenario.files(), resumes=True) as folder:
        checkpoint = CheckpointFile(
            folder / CHECKPOINT, f"train {fingerprint(scenario, 'engine', 'output', 'episodes')}"
        )
        checkpoint.load()  # other work is the folder's fault, and is not blamed on the train section
        clear_but_checkpoint(folder)  # the test run starts afresh, and may now have other `output` keys
        with blamed(scenario, "train"):
            trainer.run(checkpoint, progress)
        recipe = scenario.model_dump(mode="json", by_alias=True, include={"seed", "dtype", "world", "links", "train"})
        controller = scenario.controller.trained(learner, world, folder / WEIGHTS, recipe)
        pd.DataFrame(trainer.history).to_csv(folder / "training.csv", index=False)

        test = scenario.model_copy(update={"controller": controller})
        summary = write_run(folder, test, job, progress, compare=False, with_expert=report, brief=destination.brief)
        best = {"best_iteration": trainer.best_row["iteration"], "validation": trainer.best_row["validation"]}
        training = {"method": trainer.spec.method, "seconds": trainer.history[-1]["seconds"]} | best
        write_summary(folder, summary | {"command": "train", "training": training})
