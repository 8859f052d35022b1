import shutil

import networkx as nx
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import sim
from sim.reports.animation import STATES, Animation
from sim.scenario import bundled
from sim.worlds import WORLDS
from tests.support import flock_scenario, signal_scenario

LINKS = [{"kind": "cut", "links": [[0, 1]]}, {"kind": "loss", "p": 0.3}, {"kind": "crash", "nodes": [4], "from": 3}]
BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def test_an_animation_tells_cut_links_from_lost_messages_and_marks_the_crashed():
    result = sim.run(flock_scenario(links=LINKS, steps=6, output={"messages": True}))
    animation, log = Animation.of(result, 100, 10**6), result.messages
    assert [list(np.flatnonzero(frame.outage == 2)) for frame in animation.frames] == [[], [], [], [4], [4], [4]]
    for frame in animation.frames:
        sent = log[log["step"] == frame.step]
        assert [list(STATES)[code] for code in frame.state] == list(sent["fate"].mask(sent["cause"] == "cut", "cut"))
        assert set(zip(*(ends[frame.state == 3] for ends in (frame.sender, frame.receiver)), strict=True)) == {
            (0, 1),
            (1, 0),
        }


@pytest.mark.parametrize("world", [kind for kind in WORLDS.kinds if kind in bundled.examples()])
def test_every_world_is_redrawn_and_animated_from_its_folder_alone(world, command, tmp_path):
    short = ["--set=world.steps=4"] if "steps" in WORLDS[world].model_fields else []
    settings = ["--engine=local", "--set=episodes=1", "--set=output.report=false", *short]
    assert command("run", world, *settings, "--out", "first")[0] == 0
    (tmp_path / "first").rename(tmp_path / "moved")
    assert command("report", "moved")[0] == command("animate", "moved")[0] == 0
    assert "Replay" in (tmp_path / "moved" / "report.html").read_text()
    assert Image.open(tmp_path / "moved" / "animation.gif").n_frames >= 3
    assert (tmp_path / "moved" / "animation.mp4").exists() == bool(shutil.which("ffmpeg"))


def test_runs_side_by_side(command, tmp_path):
    results = [
        sim.run(flock_scenario(name, episodes=4, output={"report": False}), tmp_path / name)
        for name in ("local", "gnn")
    ]
    assert command("report", "local", "gnn", "--out", "both")[0] == 0
    difference = (results[1].episodes["cost"] - results[0].episodes["cost"]).mean()
    last_cell = (tmp_path / "both" / "table.md").read_text().splitlines()[3].split("|")[-2]
    assert float(last_cell.split("±")[0]) == pytest.approx(difference, abs=0.06)
    assert command("report", "local", "gnn", "--out", "local", "--overwrite")[0] == 2
    assert command("report", "nowhere")[0] == command("animate", "local", "--episode", "3")[0] == 2


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium")
def test_the_replay_plays_scrubs_and_says_whom_a_node_heard(tmp_path):
    labels = ["</script><img src=x>", "b", "c", "d"]
    graph = nx.complete_graph(labels)
    nx.set_node_attributes(graph, dict(zip(labels, [(0, 0), (1, 0), (1, 1), (0, 1)], strict=True)), "pos")
    links = [{"kind": "cut", "links": [["b", "c"]]}, {"kind": "loss", "p": 0.4}]
    result = sim.run(signal_scenario(graph, [{"taps": [1] * 4}], links) | {"output": {"messages": True}}, tmp_path)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER, args=QUIET).new_context(offline=True).new_page()
        errors, requests = [], []
        page.on("pageerror", errors.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        side = page.locator("#view").bounding_box()["width"]
        page.locator("#view").click(position={"x": side * 1.05 / 1.1, "y": side * 0.05 / 1.1})
        expect(page.locator("#heard b")).to_have_text("Node c")
        pictures = set()
        for round in (2, 1, 0):
            page.locator("#scrub").fill(str(round))
            sent = result.messages.query(f"round == {round} and receiver == 'c'")
            fates = [f"{row.sender}: {'cut' if row.cause == 'cut' else row.fate}" for row in sent.itertuples()]
            expect(page.locator("#heard li")).to_have_text(fates)
            pictures.add(page.evaluate("document.getElementById('view').toDataURL()"))
        page.get_by_role("button", name="Play").click()
        expect(page.locator("#when")).to_contain_text("round 2")
        expect(page.get_by_role("button")).to_have_text("Play")
    assert len(pictures) == 3
    assert errors == []
    assert [url for url in requests if not url.startswith("data:")] == [(tmp_path / "report.html").as_uri()]
