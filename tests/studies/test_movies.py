import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
import torch

import sim
from sim.reports.claims import figures
from sim.scenario.build import build_world
from sim.worlds.ratings import data
from sim.worlds.ratings.fitting import fit
from sim.worlds.ratings.spec import RatingsSpec, Recipe
from sim.worlds.ratings.world import similarity_graph
from tests.support import SHARED, needs_shared

MOVIELENS = SHARED / "data" / "movielens"
SMALL = {
    "engine": "local",
    "episodes": 12,
    "world.target": 1,
    "world.neighbours": 4,
    "controller": {"kind": "recommender", "features": 4, "epochs": 3, "batch": 20, "penalty": 1, "learning_rate": 0.05},
    "stability": {"sizes": [], "top": 0, "claim": {"kind": "movies", "splits": 2, "shares": [0.5]}},
}


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """An empty cache, and no download but from this machine."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    opened = data.urlopen

    def on_loopback(url, **options):
        assert url.startswith("http://127.0.0.1:")
        return opened(url, **options)

    monkeypatch.setattr(data, "urlopen", on_loopback)


@pytest.fixture
def stars(random):
    """120 users of a made-up taste, who have all rated the first of 15 movies."""
    liking = 3 + random.normal(size=(120, 1)) + random.normal(0, 0.7, (120, 15))
    return liking.round().clip(1, 5) * ((random.random((120, 15)) < 0.7) | (np.arange(15) == 0))


@pytest.fixture
def folder(stars, tmp_path):
    rows = (f"{user + 1}\t{movie + 1}\t{stars[user, movie]:.0f}\t0\n" for user, movie in np.argwhere(stars))
    (tmp_path / "u.data").write_text("".join(rows))
    return tmp_path


@pytest.fixture
def serve(tmp_path):
    """Zips a ratings file as GroupLens does, and gives its address on a server of our own."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def served(path):
        with zipfile.ZipFile(tmp_path / "ml.zip", "w") as archive:
            archive.write(path, "ml-100k/u.data")
        return f"http://127.0.0.1:{server.server_port}/ml.zip"

    yield served
    server.shutdown()
    server.server_close()


def test_the_graph_is_pearsons_correlation_over_common_users(stars):
    pearson = pd.DataFrame(stars).replace(0, np.nan).corr(min_periods=60).fillna(0).to_numpy() - np.eye(15)
    kept = pearson.clip(min=0) * (pearson >= np.sort(pearson)[:, [-3]])
    expected = (kept + kept.T) / np.linalg.eigvalsh(kept + kept.T)[-1]
    np.testing.assert_allclose(similarity_graph(stars, 3, 60).toarray(), expected, atol=1e-12)


def test_no_node_reads_the_target_and_the_graph_knows_only_training_users(folder):
    world = build_world(sim.load("movies", SMALL | {"world.folder": folder}))
    assert (len(world.training), len(world.validation), len(world.test)) == (97, 11, 12)
    assert not world.signals(world.test)[:, 0].any() and world.test[:, 0].all()
    np.testing.assert_array_equal(world.graph.matrix.toarray(), similarity_graph(world.training, 4, 20).toarray())


def test_a_network_is_the_same_fitted_alone_or_beside_others(folder):
    worlds = [build_world(sim.load("movies", SMALL | {"world.folder": folder, "seed": seed})) for seed in (0, 1)]
    recipe = Recipe(features=4, epochs=2, batch=20)
    beside = fit(recipe, [("linear", worlds[0]), ("penalised", worlds[1]), ("penalised", worlds[0])])[1]
    torch.testing.assert_close(beside.state_dict(), fit(recipe, [("penalised", worlds[1])])[0].state_dict())


def test_the_claim_downloads_once_and_the_engine_agrees_with_its_table(folder, serve, monkeypatch):
    monkeypatch.setattr(data, "SHA256", hashlib.sha256((folder / "u.data").read_bytes()).hexdigest())
    scenario = sim.load("movies", SMALL | {"world.url": serve(folder / "u.data"), "links": []})
    result = sim.stability(scenario)
    found, table = result.summary["stability"]["claim"]["found"], result.table("stability/movies")
    assert found["engine"]["splits"] == 1 and found["engine"]["largest_error"] < 1e-9
    first = table.loc[0].query("model == 'penalised' and share == 1")
    assert first["rmse"].item() == pytest.approx(result.metrics["cost"] ** 0.5)
    assert found["penalised"]["C"] < found["gnn"]["C"] / 2
    assert found["mean"]["moved"] == 0 and found["halved"]["moved"] == pytest.approx(found["gnn"]["moved"] / 2)
    assert next(figures(result)).name == "movies"
    assert f"penalised GNN's predictions move by {found['penalised']['moved']:.2g} stars" in result.answer
    (folder / "ml.zip").unlink()
    data.fetch(scenario.world)


@pytest.mark.parametrize(
    ("name", "cause"), [("ml.zip", "wrong checksum"), ("gone.zip", "404"), ("u.data", "not a zip")]
)
def test_a_failed_download_keeps_nothing_and_says_what_to_fetch(folder, serve, name, cause):
    url = serve(folder / "u.data").replace("ml.zip", name)
    with pytest.raises(sim.InputError, match=f"{cause}.*fetch {url}, unpack it, and add --set world.folder"):
        sim.stability(sim.load("movies", {"world.url": url}))
    assert not (folder / "cache").exists()


def test_a_named_folder_serves_in_place_of_the_download(folder):
    scenario = sim.load("movies", SMALL | {"world.folder": folder, "stability.claim": None})
    assert list(scenario.files()) == [folder / "u.data"]
    stability = sim.stability(scenario).summary["stability"]
    assert 0 < stability["measured"] <= stability["bound"]


def test_only_stability_downloads(monkeypatch):
    monkeypatch.setattr(data, "urlopen", pytest.fail)
    sim.check("movies")
    with pytest.raises(sim.InputError, match="is not here yet"):
        sim.run("movies")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\t1\n2\t1\n", "a row needs a user, a movie and a rating"),
        ("1\t1\t4\n2\t1\t0\n", "line 2, column 3: a rating is above 0"),
        ("1\t1\t4\n1\t1\t3\n", "line 1, column 3: a later row"),
        ("1\t1\t4\n2\t1\tgood\n", "line 2, column 3"),
        ("#N/A\t1\t4\n2\t1\t3\n", "line 1: the row starts with the spreadsheet error '#N/A'"),
        ("1\t2\t4\n2\t2\t3\n", "no movie with the id '1'"),
        ("1\t1\t4\n2\t1\t3\n", "2 users rated '1', and a split needs 20"),
        ("".join(f"1\t{movie}\t3\n" for movie in range(5001)), "the limits are 5,000 movies"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_ratings_are_named(tmp_path, text, message):
    (tmp_path / "u.data").write_text(text)
    with pytest.raises(sim.InputError, match=message):
        sim.check(sim.load("movies", SMALL | {"world.folder": tmp_path}))


@needs_shared
def test_the_real_ratings_pass_the_checksum_and_split_as_in_the_paper(serve):
    data.fetch(RatingsSpec(kind="ratings", url=serve(MOVIELENS / "u.data")))
    scenario = sim.load("movies")
    stars, world = data.read_ratings(scenario.world).stars, build_world(scenario)
    assert (stars.shape, np.count_nonzero(stars)) == ((943, 1682), 100_000)
    assert stars.sum() / 100_000 == pytest.approx(3.52986)
    assert (len(world.training), len(world.validation), len(world.test)) == (473, 52, 58)
