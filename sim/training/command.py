"""The command `train`: a training, and then a run of the scenario with its weights."""

import pandas as pd

from agents.program import Program
from sim.engines.job import Job
from sim.errors import InputError
from sim.progress import Progress
from sim.runs.checkpoint import Checkpoint
from sim.runs.fingerprint import fingerprint
from sim.runs.folder import CHECKPOINT, Destination, staged
from sim.runs.running import run_files, write_run
from sim.runs.summary import write_summary
from sim.scenario.build import build, build_world, require_training_memory
from sim.scenario.schema import Scenario, blamed
from sim.training.conditions import Conditions
from sim.training.learner import lipschitz_penalty, make_learner
from sim.training.loop import Trainer
from sim.training.methods import METHODS

WEIGHTS = "weights.safetensors"


def prepare(scenario: Scenario) -> tuple[Job, Program, Trainer]:
    """Everything that can be found wrong before the training starts is found here."""
    spec = scenario.train
    if spec is None:
        raise InputError(f"{scenario.source}: train: missing; `gnn-sim init flocking` writes a scenario that has one")
    world = build_world(scenario)
    with blamed(scenario, "train"):
        if spec.method != "imitate" and not world.differentiable:
            raise InputError("this world's actions have no gradient, so it trains only by train.method: imitate")
        learner = make_learner(scenario, spec, world)
    job = build(scenario, world, learner)
    conditions = Conditions(scenario, job, spec.links)
    with blamed(scenario, "train"):
        require_training_memory(job, spec.batch, min(world.steps, max(spec.steps or [world.steps])))
        method = METHODS[spec.method](spec, conditions)
        return job, learner, Trainer(learner, method, lipschitz_penalty(spec, job, learner))


def train_scenario(scenario: Scenario, destination: Destination, progress: Progress) -> None:
    job, learner, trainer = prepare(scenario)
    world, report = job.world, bool(destination.report_files)
    writes = [WEIGHTS, "training.csv", *run_files(scenario, job, compare=False, with_expert=report)]
    with staged(destination, writes, scenario.files(), resumes=True) as folder:
        checkpoint = Checkpoint(folder / CHECKPOINT, f"train {fingerprint(scenario, 'engine', 'output', 'episodes')}")
        checkpoint.load()  # other work is the folder's fault, and is not blamed on the train section
        with blamed(scenario, "train"):
            trainer.run(checkpoint, progress)
        recipe = scenario.model_dump(mode="json", by_alias=True, include={"seed", "dtype", "world", "links", "train"})
        controller = scenario.controller.trained(learner, world, folder / WEIGHTS, recipe)
        pd.DataFrame(trainer.history).to_csv(folder / "training.csv", index=False)

        test = scenario.model_copy(update={"controller": controller})
        summary = write_run(folder, test, job, progress, compare=False, with_expert=report)
        best = {"best_iteration": trainer.best_row["iteration"], "validation": trainer.best_row["validation"]}
        training = {"method": trainer.spec.method, "seconds": trainer.history[-1]["seconds"]} | best
        write_summary(folder, summary | {"command": "train", "training": training})
