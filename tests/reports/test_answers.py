"""A result begins with its answer, which claims what was computed and no more."""

import html
import re

import pytest
from scipy import stats

import sim
from sim.intervals import Estimate
from sim.links import LINK_MODELS
from sim.reports import keys
from sim.reports.answers import agreement
from sim.reports.phrases import compared
from sim.scenario import yaml_text
from sim.worlds import WORLDS
from sim.worlds.descriptions import Metric
from tests.support import EXAMPLES, flock_scenario

LOSS = [{"kind": "loss", "p": 0.6}]
OWN_WORLD = """
class Described(Clocks):
    metrics = {"cost": %s}
"""


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", markup)).split())


def difference_after(words, answer):
    """Reads the first "(mean ± margin)" after some words, as the two ends of its interval."""
    mean, margin = map(float, re.search(rf"{words}.*?\((\S+) ± (\S+)\)", answer).groups())
    return pytest.approx((mean - margin, mean + margin), abs=margin / 10)


def paired_interval(one, other):
    return tuple(stats.ttest_rel(one.episodes["cost"], other.episodes["cost"]).confidence_interval())


def test_a_comparison_gives_one_answer_in_the_terminal_on_the_page_and_in_a_notebook(command, tmp_path):
    (tmp_path / "flock.yaml").write_text(yaml_text.dump(flock_scenario("local", LOSS, episodes=6, engine="local")))
    status, printed = command("compare", "flock.yaml", "--out", "run")
    result = sim.open_run("run")
    assert status == 0
    assert result.answer.startswith("The distributed run agrees with the centralized computation: ")
    assert printed.startswith(result.answer)
    for markup in ((result.folder / "report.html").read_text(), result._repr_html_()):
        assert result.answer in text_of(markup)
        assert "data:image/png" in markup

    expert, perfect = (sim.run(flock_scenario(name, episodes=6)) for name in ("expert", "local"))
    assert paired_interval(result, expert) == difference_after("the expert's", result.answer)
    assert paired_interval(result, perfect) == difference_after("on perfect links", result.answer)
    assert "Not computed here: how it does against consensus (`gnn-sim sweep`" in printed
    assert "sees the whole world at once" in printed
    assert "link faults loss(p=0.6)" in printed


@pytest.mark.parametrize(
    ("error", "ending"),
    [(0.0, ": every action is exactly the same."), (2e-7, "by more than 2e-07, and the check allows 0.00068.")],
)
def test_an_agreement_names_its_tolerance_only_if_some_action_differs(error, ending):
    comparison = {"agrees": True, "max_abs_error": error, "tolerance": 0.00068}
    answer = agreement({"engine": "local", "actors": 0, "comparison": comparison})
    assert answer.endswith(ending)
    assert ("0.00068" in answer) == (error > 0)


def test_link_faults_are_named_with_the_settings_that_are_not_defaults(tmp_path):
    links = [*LOSS, {"kind": "crash", "nodes": [1, 2], "from": 2}]
    first = sim.run(flock_scenario("local", links, steps=4), tmp_path)
    again = sim.run(tmp_path / "scenario.yaml")  # which states every default
    assert first.summary["link_faults"] == again.summary["link_faults"] == ["loss(p=0.6)", "crash(from=2, nodes=1 2)"]


def test_a_plain_run_claims_neither_agreement_nor_a_rank():
    answer = sim.run(flock_scenario("local", LOSS, episodes=2)).answer
    assert re.fullmatch(r"Over 2 episodes, the cost of local is [\d.]+ m²/s²\.", answer)


def test_a_tuning_is_tested_against_the_untuned_controller():
    scenario = flock_scenario({"kind": "consensus", "gain": 1}, episodes=5, engine="local")
    result = sim.tune(scenario | {"tune": {"keys": ["gain"], "runs": 8, "episodes": 2}})
    assert paired_interval(result, sim.run(scenario)) == difference_after("better than the untuned", result.answer)


def test_a_tuning_names_a_metric_that_it_made_worse():
    scenario = flock_scenario({"kind": "consensus", "gain": 10}, episodes=8, engine="local")
    tune = {"keys": {"gain": {"between": [0, 10]}}, "objective": {"cost": -1}, "runs": 12, "episodes": 2}
    result = sim.tune(scenario | {"tune": tune})
    untuned = sim.run(scenario).episodes
    tests = {name: stats.ttest_rel(result.episodes[name], untuned[name]) for name in ("final_cost", "min_distance")}
    assert tests["final_cost"].confidence_interval().low > 0
    assert tests["min_distance"].confidence_interval().high > 0  # so it is not significantly lower
    assert "significantly worse than the untuned controller in final cost." in result.answer


@pytest.mark.parametrize(
    ("difference", "better", "verdict"),
    [
        (Estimate(2, 1, 3), "lower", "significantly worse than"),
        (Estimate(2, 1, 3), "higher", "significantly better than"),
        (Estimate(-2, -3, -1), "neither", "significantly lower than"),
        (Estimate(2, -1, 5), "lower", "not significantly different from"),
        (Estimate(2), "lower", "worse than it (+2; it takes more episodes"),
        (Estimate(0, 0, 0), "lower", "the same as"),
    ],
)
def test_a_difference_is_significant_only_if_its_interval_leaves_out_zero(difference, better, verdict):
    assert compared(difference, Metric("cost", better=better), "it").startswith(verdict)


def own_world(folder, description):
    path = folder / "described.py"
    imports = "from sim.worlds.descriptions import Metric\n"
    path.write_text(imports + (EXAMPLES / "my_world.py").read_text() + OWN_WORLD % description)
    controller = {"kind": "gnn", "layers": [{"taps": [-0.1]}]}
    return {"world": {"kind": f"{path}:Described", "steps": 1}, "controller": controller, "output": {"report": False}}


def test_a_users_metric_is_shown_from_the_folder_alone_and_stays_text(tmp_path):
    sim.run(own_world(tmp_path, "Metric('<i>skew</i>', 'how far <b>apart', 'µs', 'higher')"), tmp_path / "run")
    (tmp_path / "described.py").unlink()
    page = sim.report(tmp_path / "run").read_text()
    assert re.search(r"the <i>skew</i> of gnn is \S+ µs", text_of(page))
    assert "How far <b>apart. Higher is better. Its key is cost." in text_of(page)


@pytest.mark.parametrize(("titles", "registry"), [(keys.OF_LINK_MODELS, LINK_MODELS), (keys.OF_WORLDS, WORLDS)])
def test_each_key_that_has_a_name_in_words_exists(titles, registry):
    named = [key.split(".") for key in titles]
    assert [(kind, key) for kind, key in named if key not in registry[kind].model_fields] == []
