"""The user's text and matplotlib settings do no harm to a figure."""

import matplotlib
import pytest

import sim
from tests.support import flock_scenario

HARMFUL = {"text.usetex": True, "font.family": "no such font", "savefig.dpi": 5, "image.cmap": "no such colours"}
BAD_MATHEMATICS = "$x_$"


def test_the_users_settings_change_no_figure_and_stay(tmp_path, command):
    scenario = flock_scenario("local", steps=3)
    sim.run(scenario, tmp_path / "plain")
    (tmp_path / "edges.csv").write_text(f"from,to\n{BAD_MATHEMATICS},b\n")
    with matplotlib.rc_context(HARMFUL):
        before = matplotlib.rcParams.copy()
        result = sim.run(scenario, tmp_path / "styled")
        sim.animate(result, tmp_path / "flock.gif")
        assert not result.figures()["cost"].axes[0].yaxis.label.get_usetex()
        assert command("graph", "edges.csv")[0] == 0
        assert dict.__eq__(matplotlib.rcParams, before)
    for plain in (tmp_path / "plain" / "figures").iterdir():
        assert (tmp_path / "styled" / "figures" / plain.name).read_bytes() == plain.read_bytes()


@pytest.mark.filterwarnings("error:Glyph")
def test_units_and_labels_are_shown_as_written(tmp_path):
    changes = {"world.unit": BAD_MATHEMATICS, "world.steps": 3, "episodes": 1, "engine": "local", "controller": "own"}
    result = sim.run(sim.load("sensor", changes), tmp_path / "run")
    sim.animate(result, tmp_path / "field.gif")
    assert result.figures()["cost"].axes[0].get_ylabel() == f"error of a step ({BAD_MATHEMATICS})"

    axes = {"controller": {"_first": "own", BAD_MATHEMATICS: "own"}, "links": {r"$\no$": [], "温": []}}
    figure = sim.sweep(sim.load("sensor", changes | {"sweep": axes})).figures()["cost"]
    figure.savefig(tmp_path / "cost.png")
    texts = [*figure.legends[0].get_texts(), *figure.axes[0].get_yticklabels()]
    shown = {text.get_text().lstrip("\u200b").removeprefix("links=") for text in texts}
    assert shown == {"_first", BAD_MATHEMATICS, r"$\no$", "?"}


def test_a_logarithmic_axis_keeps_its_exponents(tmp_path):
    figure = sim.run(flock_scenario("consensus", steps=100)).figures()["cost"]
    figure.savefig(tmp_path / "cost.png")
    assert all(label.get_parse_math() for label in figure.axes[0].get_yticklabels())
