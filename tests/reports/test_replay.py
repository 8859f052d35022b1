"""The replay, used in a real browser: Chromium, or Firefox if the environment has REPLAY_BROWSER=firefox.

Firefox ESR 153 can be driven by Playwright 1.60. Release 1.66 sends it a command that it does not know.
"""

import re
from itertools import product

import networkx as nx
import pytest
from playwright.sync_api import expect

import sim
from sim.reports.replay import data
from tests.simulator.swarm import Swarm, scenario
from tests.support import flock_scenario, signal_scenario

MARKUP = "</script><img src=x onerror=alert(1)>"
CORNERS = {MARKUP: (0, 0), "b": (10, 0), "c": (10, 10), "cd": (0, 10)}
BLUE = (0, 114, 178)
SKY = (86, 180, 233)
COUNT_PIXELS = """wanted => {
  const view = document.getElementById("view");
  const pixels = view.getContext("2d").getImageData(0, 0, view.width, view.height).data;
  let count = 0;
  for (let k = 0; k < pixels.length; k += 4) {
    count += pixels[k + 3] > 40 && wanted.every((value, channel) => Math.abs(pixels[k + channel] - value) < 8);
  }
  return count;
}"""


@pytest.fixture
def opened(browser):
    """Opens a run's report. No script on it may fail, and it may ask for nothing beyond its own folder."""
    errors = []
    requests = []
    pages = []

    def open_report(result, **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((result.folder / "report.html").as_uri())
        page.wait_for_selector("#player:not([aria-busy])")
        return page

    yield open_report
    for page in pages:
        page.close()
    assert errors == []
    assert [url for url in requests if not re.match(r"data:|blob:|about:|file:.*\.(html|json)$", url)] == []


@pytest.fixture(scope="module")
def square(tmp_path_factory):
    """Has four nodes on the corners of a square, and three rounds."""
    graph = nx.complete_graph(CORNERS)
    nx.set_node_attributes(graph, CORNERS, "pos")
    links = [{"kind": "cut", "links": [["b", "c"]]}, {"kind": "loss", "p": 0.4}]
    keys = signal_scenario(graph, [{"taps": [1] * 4}], links) | {"output": {"messages": True}}
    return sim.run(keys, tmp_path_factory.mktemp("square"))


@pytest.fixture(scope="module")
def flock(tmp_path_factory):
    """Has eight steps, in which every message takes two, and a robot crashes for a while."""
    links = [{"kind": "delay", "rounds": 2}, {"kind": "crash", "nodes": [4], "from": 3, "until": 5}]
    return sim.run(flock_scenario("consensus", links, steps=8), tmp_path_factory.mktemp("flock"))


def picture(page):
    return page.evaluate("document.getElementById('view').toDataURL()")


def click_corner(page, right, up):
    """Clicks where a corner of the square is while the whole map shows. The map has a margin of 5% a side."""
    side = page.locator("#view").bounding_box()["width"]
    page.locator("#view").click(position={"x": side * (0.05 + right) / 1.1, "y": side * (1.05 - up) / 1.1})


def test_it_plays_scrubs_and_says_whom_a_clicked_node_heard(opened, square):
    page = opened(square)
    click_corner(page, 1, 1)
    expect(page.locator("#heard b")).to_have_text("Node c")
    pictures = set()
    for round in (2, 1, 0):
        page.locator("#scrub").fill(str(round))
        sent = square.messages.query(f"round == {round} and receiver == 'c'").fillna("")
        words = {"": "delivered", "cut": "cut", "loss": "lost (loss)"}
        expect(page.locator("#heard li")).to_have_text(
            [f"{row.sender}: {words[row.cause]}" for row in sent.itertuples()]
        )
        pictures.add(picture(page))
    assert len(pictures) == 3
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#when")).to_have_text("round 2")
    expect(page.locator("#play")).to_have_text("Play")


def test_keys_alone_choose_find_and_step_and_labels_stay_text(opened, square):
    page = opened(square)
    chosen = page.locator("#heard b")
    page.locator("#play").focus()
    for _ in range(5):
        page.keyboard.press("Tab")
    expect(page.locator("#view")).to_be_focused()
    for key in ("ArrowLeft", "ArrowLeft", "ArrowDown"):
        page.keyboard.press(key)
    expect(chosen).to_have_text(f"Node {MARKUP}")
    assert page.locator("#player img").count() == 0
    for key, label in (("ArrowRight", "b"), ("ArrowRight", "b"), ("ArrowUp", "c"), ("ArrowLeft", "cd")):
        page.keyboard.press(key)
        expect(chosen).to_have_text(f"Node {label}")
    for key, round in ((".", 1), ("End", 2), (".", 2), (",", 1), ("Home", 0)):
        page.keyboard.press(key)
        expect(page.locator("#when")).to_have_text(f"round {round}")
    page.keyboard.press("Escape")
    expect(chosen).to_have_count(0)

    page.keyboard.type("/C")
    for place, label in enumerate(["c", "cd", MARKUP], start=1):  # the label itself, its beginning, and any part
        expect(chosen).to_have_text(f"Node {label}")
        expect(page.locator("#found")).to_have_text(f"{place} of 3")
        page.keyboard.press("Enter")
    page.keyboard.type("zz")
    expect(page.locator("#found")).to_have_text("no match")


def test_the_scale_bar_is_true_at_every_zoom_and_a_drag_pans(opened, square):
    page = opened(square)
    view = page.locator("#view")
    side = view.bounding_box()["width"]
    for zoom in (1, 2, 4):
        ruler = page.locator("#ruler")
        assert ruler.bounding_box()["width"] / float(ruler.inner_text()) == pytest.approx(zoom * side / 11, rel=0.01)
        page.get_by_role("button", name="Zoom in").click()
    page.get_by_role("button", name="All", exact=True).click()
    page.get_by_role("button", name="Zoom in").click()
    click_corner(page, 0, 1)
    expect(page.locator("#heard b")).to_have_count(0)
    view.drag_to(view, source_position={"x": 20, "y": 20}, target_position={"x": side - 40, "y": side - 60})
    view.click(position={"x": side / 11, "y": side / 11})
    expect(page.locator("#heard b")).to_have_text("Node cd")


def test_a_pinch_zooms_and_so_does_the_wheel_once_the_map_is_chosen(opened, square, browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("only Chromium can be sent two fingers")
    page = opened(square, has_touch=True, viewport={"width": 390, "height": 800})
    view = page.locator("#view")
    view.hover()
    page.mouse.wheel(0, -10)
    expect(view).not_to_have_class("zoomed")
    view.scroll_into_view_if_needed()
    box = view.bounding_box()
    touches = page.context.new_cdp_session(page)
    for kind, spread in (("touchStart", 30), ("touchMove", 60), ("touchMove", 90)):
        fingers = [{"x": 195 + side * spread, "y": box["y"] + 170} for side in (-1, 1)]
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(page.locator("#ruler")).to_have_text("0.5")  # a third of the 11 units are in view
    view.press("0")
    expect(view).not_to_have_class("zoomed")
    view.hover()
    page.mouse.wheel(0, -100)
    expect(view).to_have_class("zoomed")


def test_labels_are_drawn_and_the_legend_switches_them_off(opened, square):
    page = opened(square)
    text = page.evaluate("getComputedStyle(document.body).color.match(/\\d+/g).map(Number)")
    with_labels = page.evaluate(COUNT_PIXELS, text)
    page.get_by_role("checkbox", name="labels").uncheck()
    assert page.evaluate(COUNT_PIXELS, text) < with_labels


def test_a_delayed_message_is_neither_heard_early_nor_called_late(opened, flock):
    page = opened(flock)
    assert page.evaluate(COUNT_PIXELS, SKY) > 500
    assert page.evaluate(COUNT_PIXELS, BLUE) == 0
    page.locator("#scrub").fill("2")
    assert page.evaluate(COUNT_PIXELS, BLUE) > 500
    page.locator("#search").fill("0")
    expected = {
        0: {"on its way, due in 2 rounds"},
        2: {"on its way, due in 2 rounds", "delivered, 2 rounds after it was sent"},
        7: {"on its way when the episode ends", "delivered, 2 rounds after it was sent"},
    }
    for step, words in expected.items():
        page.locator("#scrub").fill(str(step))
        assert {text.partition(": ")[2] for text in page.locator("#heard li").all_inner_texts()} == words
    expect(page.locator("#legend")).not_to_contain_text("late")
    expect(page.locator("#omitted")).not_to_contain_text("skips")


def test_the_timeline_leads_to_a_fault_and_back_returns_to_the_same_place(opened, flock):
    page = opened(flock)
    page.get_by_role("button", name="crash from 0.03 s to 0.05 s").click()
    page.locator("#search").fill("4")
    page.get_by_role("button", name="Zoom in").click()
    before = picture(page)
    page.goto("about:blank")
    page.go_back()
    expect(page.locator("#when")).to_have_text("step 3, t = 0.03 s, crash")
    expect(page.locator("#heard b")).to_have_text("Robot 4, crashed")
    expect(page.locator("#scrub")).to_have_value("3")
    assert picture(page) == before


def test_the_colour_scale_holds_every_value(opened, square):
    page = opened(square)
    ends = [float(page.locator(end).inner_text()) for end in ("#lowest", "#highest")]
    assert ends == pytest.approx([square.outputs["y0"].min(), square.outputs["y0"].max()], rel=0.01)


def test_the_colours_can_be_fitted_to_a_round(opened, flock):
    page = opened(flock)
    page.locator("#scrub").fill("7")
    page.locator("#fit").check()
    velocity = flock.record("states")["state"][-12:, 2:]
    distances = ((velocity - velocity.mean(0)) ** 2).sum(1) ** 0.5
    ends = [float(page.locator(end).inner_text()) for end in ("#lowest", "#highest")]
    assert ends == pytest.approx([distances.min(), distances.max()], rel=0.01)


def test_it_says_what_it_leaves_out_and_draws_a_users_shapes(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(data, "MOST_FRAMES", 3)
    monkeypatch.setattr(data, "MOST_MESSAGES", 20)
    page = opened(sim.run(scenario(Swarm(steps=14), output={"record": {"every": 2}}), tmp_path))
    for words in ("the record has 7 of the 14 steps", "shows 3 of the 7 that were recorded", "at most 20 messages"):
        expect(page.locator("#omitted")).to_contain_text(words)
    green = (0, 158, 115)
    assert page.evaluate(COUNT_PIXELS, green) > 500
    page.get_by_role("checkbox", name="rocks").uncheck()
    assert page.evaluate(COUNT_PIXELS, green) < 200
    page.locator("#search").fill("23")
    expect(page.locator("#heard")).to_contain_text("are left out")


@pytest.mark.parametrize(("width", "scheme"), list(product([390, 1280], ["light", "dark"])))
def test_it_fits_the_screen_and_cut_links_show_in_either_scheme(opened, browser, square, width, scheme):
    if browser.browser_type.name == "firefox" and scheme == "dark":
        pytest.skip("Playwright cannot set the scheme of this Firefox")
    page = opened(square, viewport={"width": width, "height": 800}, color_scheme=scheme)
    assert (page.evaluate(COUNT_PIXELS, (0, 0, 0)) > 50) == (scheme == "light")
    page.locator("#search").fill("script")
    edges = page.locator("#player *").evaluate_all("all => all.map(one => one.getBoundingClientRect().right)")
    assert max(edges) <= width
    assert page.locator("#view").bounding_box()["width"] > 340
