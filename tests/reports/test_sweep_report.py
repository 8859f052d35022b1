"""A sweep's answer, figures and page, on results that are made up so that the right ones are known."""

import json
from urllib.parse import unquote

import numpy as np
import pandas as pd
from PIL import Image

import sim
from sim.runs.manifest import manifest_of, write_manifest
from sim.worlds.descriptions import Metric

LOSSES = ("0", "0.4", "0.8")
DESCRIPTIONS = {"cost": Metric("delay", unit="s")._asdict(), "near": Metric("near misses")._asdict()}
BEYOND_THE_SCREEN = """() => [...document.querySelectorAll('td, th, dd, p, img')]
    .filter(element => element.getBoundingClientRect().right > innerWidth).length"""


def made_up(folder, costs, near=None):
    """Writes a sweep's folder. A controller costs its `costs` at each loss, with the episode's share and some noise."""
    random = np.random.default_rng(0)
    rows = [
        {"controller": name, "links.0.p": loss, "episode": episode, "run": name}
        | {"cost": cost + episode + random.normal(0, 0.1)}
        | ({"near": near[name] + random.normal(0, 0.1)} if near else {})
        for name, own in costs.items()
        for loss, cost in zip(LOSSES, own, strict=True)
        for episode in range(5)
    ]
    pd.DataFrame(rows).to_csv(folder / "results.csv", index=False)
    summary = {
        "format": 1,
        "command": "sweep",
        "name": "made up",
        "versions": {},
        "failed": [],
        "yardsticks": ["expert"],
    }
    summary |= {"axes": {"controller": list(costs), "links.0.p": LOSSES}, "combinations": 3 * len(costs)}
    summary |= {"link_models": ["loss"], "descriptions": DESCRIPTIONS}
    (folder / "summary.json").write_text(json.dumps(summary))
    write_manifest(folder, manifest_of(folder))
    return sim.open_run(folder)


def test_the_answer_names_the_strongest_rival_and_the_price_of_winning(tmp_path):
    costs = {"expert": [40, 40, 40], "weak": [90, 90, 90], "strong": [49, 56, 63], "ours": [50, 55, 60]}
    answer = made_up(tmp_path, costs, near={"expert": 1, "weak": 1, "strong": 1, "ours": 6}).answer
    assert answer.startswith("ours has the best delay in 2 of 3 settings, with a significant lead in 2; strong in 1")
    assert "message loss probability = 0.8, the best is ours" in answer
    assert "significantly better than the next best, strong" in answer
    assert "significantly worse than the expert's" in answer
    assert "significantly worse than strong in near misses" in answer
    assert "weak" not in answer


def test_a_lone_controller_is_still_set_against_the_expert(tmp_path):
    answer = made_up(tmp_path, {"expert": [70, 70, 70], "ours": [50, 55, 60]}).answer
    assert answer.startswith("At message loss probability = 0.8, the delay of ours is 6")
    assert "significantly better than the expert's" in answer


def test_a_lead_within_the_noise_is_not_called_significant(tmp_path):
    answer = made_up(tmp_path, {"one": [50, 50, 50], "other": [50, 50, 50]}).answer
    assert "not significantly different from the next best" in answer


def test_many_series_share_panels_and_no_style(tmp_path):
    names = [f"_{number}" for number in range(15)]
    panels = made_up(tmp_path, dict.fromkeys(names, (50, 60, 70))).figures()["cost"].axes
    lines = [line for axes in panels for line in axes.lines]
    assert [len(axes.lines) for axes in panels] == [5, 5, 5]
    assert len({(line.get_color(), line.get_marker()) for line in lines}) == 15
    assert [text.get_text().lstrip("\u200b") for axes in panels for text in axes.get_legend().texts] == names
    assert {(axes.get_xlabel(), axes.get_ylabel()) for axes in panels} == {("message loss probability", "delay (s)")}


def test_a_bad_series_gets_the_others_a_close_up(tmp_path):
    whole, close = (
        made_up(tmp_path, {"a": [50, 52, 54], "b": [51, 54, 57], "bad": [60, 400, 900]}).figures()["cost"].axes
    )
    assert whole.get_ylim()[1] > 900
    assert 45 < close.get_ylim()[0] < 52 and 59 < close.get_ylim()[1] < 70


def test_the_page_links_every_file_and_suits_a_dark_phone(tmp_path, browser):
    name = "<b>$a~ long name for a controller"
    report = sim.report(made_up(tmp_path, {name: [50.123, 52, 54], "other": [1e4, 2e4, 3e4]}))
    assert r"\$a\~" in (tmp_path / "table.md").read_text()
    files = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("[!.]*.*")} - {"report.html"}
    with browser.new_page(offline=True, color_scheme="dark", viewport={"width": 390, "height": 800}) as page:
        page.goto(report.as_uri())
        links = page.eval_on_selector_all("a:not([href^='#'])", "links => links.map(a => a.getAttribute('href'))")
        assert set(map(unquote, links)) == files
        assert name in page.locator("#answer").inner_text()
        assert page.evaluate(BEYOND_THE_SCREEN) == 0
        figure = page.locator("picture img")
        assert figure.evaluate("image => image.currentSrc != image.src")
        figure.screenshot(path=tmp_path / "figure.png")
    assert max(Image.open(tmp_path / "figure.png").convert("RGB").getpixel((2, 2))) < 40
