"""The command `tune`, on problems whose best settings are known."""

import numpy as np
import pytest

import sim
from agents.program import Program
from sim.draws import VALIDATION
from sim.trials.trial import TrialExecutor
from tests.support import flock_scenario


class Scaled(Program):
    """Multiplies a noisy signal by gain + steps / 10. The best factor is 1 / (1 + noise²)."""

    def __init__(self, gain: float = 3.0, steps: int = 0, name: str = "any"):
        super().__init__()
        if gain > 20:
            raise ValueError("too much")
        self.factor = gain + steps / 10

    def message(self, readings, memory):
        return {}

    def update(self, readings, memory, inbox):
        return memory, self.factor * readings["signal"]


def denoising(tune, **keys):
    world = {"kind": "signal", "graph": np.eye(200), "noise": 1, "target": "clean"}
    return {"world": world, "controller": Scaled, "tune": tune, "episodes": 3, "output": {"report": False}} | keys


def test_it_finds_the_best_gain_on_validation_episodes_and_tests_it(monkeypatch):
    seen = []
    metrics = TrialExecutor.metrics
    monkeypatch.setattr(TrialExecutor, "metrics", lambda *given: seen.append(given[1]) or metrics(*given))
    result = sim.tune(denoising({"keys": ["gain"], "runs": 60}))
    found = result.summary["tune"]
    assert found["best"]["gain"] == pytest.approx(0.5, abs=0.04)
    assert found["objective"] == pytest.approx(0.5**0.5, rel=0.03) and found["untuned"] > 3
    assert {trial.episodes.start for trial in seen if trial.changes} == {VALIDATION}
    assert len(result.table("tuning")) == 60
    assert result.metrics == sim.run(sim.load(denoising(None), {"controller.gain": found["best"]["gain"]})).metrics


def test_whole_numbers_ranges_and_settings_that_fail():
    found = sim.tune(
        denoising({"keys": {"gain": {"between": [1, 40]}, "steps": {"between": [-3, 9]}}, "runs": 150})
    ).summary["tune"]
    assert found["best"] == {"gain": pytest.approx(1, abs=0.05), "steps": -3}
    assert "steps" in found["at_edge"]
    found = sim.tune(denoising({"keys": {"gain": {"between": [15, 40]}}, "runs": 20})).summary["tune"]
    assert found["best"] == {} and found["failed"] > 0 and "too much" in found["first_failure"]


def test_a_bundled_controller_needs_no_section(command):
    small = "world={kind: flocking, nodes: 8, steps: 30}"
    status, printed = command(
        "tune", "flocking", "--set", "controller=local", "--set", small, "--engine", "local", "--out", "out"
    )
    assert status == 0 and "This needs at most 120 runs" in printed
    result = sim.open_run("out")
    found = result.summary["tune"]
    assert list(found["best"]) == ["hold", "gain", "repulsion"] and found["objective"] < 0.95 * found["untuned"]
    assert sim.run("out/scenario.yaml").metrics == result.metrics
    assert (result.folder / "figures" / "tuning.png").exists()


def test_it_resumes_to_the_same_result(tmp_path):
    def progress(task, done):
        if 0.5 < done < 1:
            raise KeyboardInterrupt

    scenario = denoising({"runs": 30, "episodes": 2})
    with pytest.raises(KeyboardInterrupt):
        sim.tune(scenario, tmp_path, progress=progress)
    assert sim.tune(scenario, tmp_path).summary["tune"] == sim.tune(scenario).summary["tune"]


@pytest.mark.parametrize(
    ("controller", "tune", "cause"),
    [
        ("local", {"keys": ["gian"]}, "no number 'gian'; did you mean 'gain'"),
        ("local", {"keys": {"hold": {"between": [0.5, 1.5]}}}, "'hold' is a whole number, and from 0.5 to 1.5"),
        ("local", {"keys": {"hold": {"between": [0.2, 0.8]}}}, "'hold' is a whole number, and from 0.2 to 0.8"),
        ("expert", {}, "'expert' has no numbers to tune"),
        ("local", {"objective": {"costs": 1}}, "there is no metric 'costs'"),
    ],
)
def test_what_cannot_be_tuned_is_refused(controller, tune, cause):
    with pytest.raises(sim.InputError, match=cause):
        sim.tune(flock_scenario(controller, steps=2, tune=tune))


@pytest.mark.parametrize(("when", "gains"), [({"per_combination": True}, [0.8, 0.2]), ({"per": []}, [0.5, 0.5])])
def test_a_sweep_tunes_for_each_combination_or_once(when, gains):
    tune = {"keys": {"gain": {"between": [0, 2]}}, "runs": 40, "episodes": 4} | when
    result = sim.sweep(denoising(tune, engine="local", sweep={"world.noise": [0.5, 2]}))
    noises = np.array([0.5, 2])
    expected = np.sqrt(np.square(1 - np.array(gains)) + np.square(gains * noises))
    np.testing.assert_allclose(result.paired["cost"], expected, rtol=0.08)


def test_a_grid_is_tuned_as_it_is_and_not_as_training_varies_it():
    changes = {"controller": {"kind": "droop", "gain": 20}, "episodes": 1, "engine": "local", "output.report": False}
    varied = sim.load("grid", changes | {"tune": {"keys": ["gain"], "runs": 2, "episodes": 6}})
    plain = sim.load(varied, {"world.stiffer_in_training.p": 0, "world.inertia_in_training.p": 0})
    assert sim.tune(varied).summary["tune"] == sim.tune(plain).summary["tune"]
