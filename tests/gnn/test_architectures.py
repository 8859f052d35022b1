"""Every kind of layer: against its formula, on every engine, and through the weights file."""

import json

import numpy as np
import pytest
import safetensors.torch
import torch
from scipy import sparse

import sim
from gnn import Network, Shift, Weights
from gnn.layers import LAYERS
from tests.support import assert_same_run, job_of, on_engine, on_threads, random_graph, write_signal

OPTIONS = {
    "filter": {"taps": 3, "activation": "tanh"},
    "aggregation": {"taps": 4, "window": 2, "channels": 5, "activation": "tanh"},
    "messages": {"channels": 5, "reduce": "sum", "activation": "tanh"},
    "edge_variant": {"taps": 3, "activation": "tanh"},
    "recurrent": {"message": 2},
    "attention": {"channels": 4, "heads": 2, "edges": 2, "message": 1, "activation": "tanh"},
}
GRAPH = random_graph(np.random.default_rng(1))


def saved(path, kind, schedule="rounds", world="signal", inputs=2, outputs=3, **options):
    torch.manual_seed(0)
    layer = LAYERS[kind].fresh(inputs, outputs, sparse.csr_array(GRAPH), **OPTIONS[kind] | options)
    sensing = {"signal": "signal", "flocking": "paper"}[world]
    Weights(Network([layer], Shift(scale=2.0), schedule), world, sensing).save(path / "w.safetensors")
    return {name: values.double().numpy() for name, values in layer.state_dict().items()}


def scenario(path, graph=GRAPH, **world):
    controller = {"kind": "gnn", "weights": path / "w.safetensors"}
    return {"dtype": "float64", "world": {"kind": "signal", "graph": graph, **world}, "controller": controller}


def dense(p, name, x):
    return x @ p[f"{name}.weight"].T + p.get(f"{name}.bias", 0)


def test_aggregation(tmp_path):
    p = saved(tmp_path, "aggregation")
    states, _ = on_engine(job_of(scenario(tmp_path)), "local")
    z = [np.linalg.matrix_power(GRAPH / 2, k) @ states["signal"] for k in range(4)]
    series = [np.tanh(dense(p, "convolution", np.hstack(z[k : k + 2]))) for k in range(3)]
    np.testing.assert_allclose(states["action"], np.tanh(dense(p, "dense", np.hstack(series))), atol=1e-12)


@pytest.mark.parametrize("reduce", ["sum", "max"])
def test_a_function_of_each_message(tmp_path, reduce):
    p = saved(tmp_path, "messages", reduce=reduce)
    states, _ = on_engine(job_of(scenario(tmp_path)), "local")
    x, links = states["signal"], (GRAPH > 0) & ~np.eye(7, dtype=bool)
    each = np.maximum(dense(p, "theirs", x)[None] + dense(p, "own", x)[:, None], 0) * links[..., None]
    expected = np.tanh(dense(p, "dense", np.hstack([x, getattr(each, reduce)(1)])))
    np.testing.assert_allclose(states["action"], expected, atol=1e-12)


def attended(p, x, edges, links):
    """The attention layer on dense [receiver, sender] tables."""
    theirs = np.broadcast_to(x[None, :, :1], (*links.shape, 1))
    hidden = np.maximum(dense(p, "own", x)[:, None] + dense(p, "link", np.concatenate([theirs, edges], 2)), 0)
    weights = np.exp(dense(p, "scores", hidden)) * links[..., None]
    weights /= 1 + weights.sum(1, keepdims=True)
    heard = (weights.repeat(2, 2) * np.maximum(dense(p, "values", hidden), 0)).sum(1)
    return np.tanh(dense(p, "dense", np.hstack([x, heard])))


def test_attention_on_the_weights_of_a_fixed_graph(tmp_path):
    p = saved(tmp_path, "attention")
    states, _ = on_engine(job_of(scenario(tmp_path)), "local")
    edges, links = np.stack([GRAPH, np.zeros_like(GRAPH)], 2), (GRAPH > 0) & ~np.eye(7, dtype=bool)
    np.testing.assert_allclose(states["action"], attended(p, states["signal"], edges, links), atol=1e-12)


def test_attention_on_edge_features_that_the_receiver_makes(tmp_path):
    p = saved(tmp_path, "attention", "rounds", "flocking", 6, 2, edges=5)
    states, _ = on_engine(
        job_of(scenario(tmp_path) | {"world": {"kind": "flocking", "nodes": 12, "steps": 1}}), "local"
    )
    relative = states["state"][:, None] - states["state"]
    squared = np.square(relative[..., :2]).sum(2, keepdims=True) + 99 * np.eye(12)[..., None]
    links = squared[..., 0] <= 4
    each = np.concatenate([relative[..., 2:], relative[..., :2] / squared**2, relative[..., :2] / squared], 2)
    edges = np.concatenate([relative, np.zeros_like(squared)], 2)
    np.testing.assert_allclose(
        states["action"], attended(p, (each * links[..., None]).sum(1), edges, links), atol=1e-10
    )


def test_attention_refuses_a_sensing_with_other_edge_features(tmp_path):
    saved(tmp_path, "attention", "delayed", "flocking", 6, 2)
    with pytest.raises(sim.InputError, match="layer 0 takes 2 edge features, and the sensing gives 5"):
        sim.check(scenario(tmp_path) | {"world": {"kind": "flocking"}})


def test_edge_variant(tmp_path):
    p = saved(tmp_path, "edge_variant")
    states, _ = on_engine(job_of(scenario(tmp_path)), "local")
    z = [states["signal"]]
    for hop in range(2):
        phi = np.diag(p["on_diagonal"][:, hop])
        phi[(GRAPH > 0) & ~np.eye(7, dtype=bool)] = p["on_links"][:, hop]
        z.append(phi @ z[-1])
    np.testing.assert_allclose(states["action"], np.tanh(dense(p, "dense", np.hstack(z))), atol=1e-12)


def test_recurrent(tmp_path):
    p = saved(tmp_path, "recurrent", "delayed", "flocking", 6, 2, message=1)
    flock = scenario(tmp_path) | {"world": {"kind": "flocking", "nodes": 2, "steps": 5, "radius": 50}}
    states, _ = on_engine(job_of(flock), "local")
    h = np.zeros((2, 2))
    for state, action in zip(states["state"].reshape(5, 2, 4), states["action"].reshape(5, 2, 2), strict=True):
        r, w = np.split(state - state[::-1], 2, axis=1)
        z = np.hstack([w, r / (r[0] @ r[0]) ** 2, r / (r[0] @ r[0]), h[::-1, :1] / 2, h])
        h = h + (np.tanh(dense(p, "candidate", z)) - h) / (1 + np.exp(-dense(p, "gate", z)))
        np.testing.assert_allclose(action, h, atol=1e-12)


@pytest.mark.parametrize("kind", ["filter", "aggregation", "messages", "attention", "edge_variant"])
def test_only_the_edge_variant_filter_is_not_equivariant(tmp_path, random, kind):
    """Turning a ring leaves the graph as it was, so the output of an equivariant layer just turns with the signal."""
    ring, x = np.roll(np.eye(7), 1, 0), random.normal(size=(7, 2))
    layer = LAYERS[kind].fresh(2, 3, sparse.csr_array(ring), **OPTIONS[kind])
    Weights(Network([layer]), "signal", "signal").save(tmp_path / "w.safetensors")
    plain, turned = (
        sim.run(scenario(tmp_path, ring, signal=write_signal(tmp_path / "x.csv", values))).outputs.to_numpy()
        for values in (x, np.roll(x, 2, 0))
    )
    assert np.allclose(turned, np.roll(plain, 2, 0), atol=1e-12) == (kind != "edge_variant")


@pytest.mark.parametrize("kind", OPTIONS)
def test_engines_agree(tmp_path, kind):
    links = {"links": [{"kind": "loss", "p": 0.3}], "episodes": 2}
    jobs = []
    if kind != "recurrent":
        saved(tmp_path, kind)
        jobs.append(job_of(scenario(tmp_path) | links))
    if kind != "edge_variant":
        saved(tmp_path, kind, "delayed", "flocking", 6, 2, **({"edges": 5} if kind == "attention" else {}))
        jobs.append(job_of(scenario(tmp_path) | links | {"world": {"kind": "flocking", "nodes": 10, "steps": 20}}))
    for job in jobs:
        central = on_engine(job, "central")
        assert_same_run(on_engine(job, "local"), central)
        assert_same_run(on_threads(job, 3), central)


def rewrite(path, **changes):
    with safetensors.safe_open(path, "pt") as file:
        description = json.loads(file.metadata()["gnn-sim"]) | changes
    safetensors.torch.save_file(safetensors.torch.load(path.read_bytes()), path, {"gnn-sim": json.dumps(description)})


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "truncated"),
        (lambda path: path.write_bytes(b""), "truncated"),
        (lambda path: safetensors.torch.save_file({"a": torch.ones(1)}, path), "not written by gnn-sim"),
        (lambda path: rewrite(path, format=2), "has format 2"),
        (lambda path: rewrite(path, world="flocking"), "is for the world 'flocking', not 'signal'"),
        (lambda path: rewrite(path, layers=[{"kind": "filter", "inputs": 10**6, "outputs": 10**6}]), "size mismatch"),
    ],
)
def test_a_wrong_weights_file_gets_a_clear_error(tmp_path, damage, cause):
    saved(tmp_path, "filter")
    damage(tmp_path / "w.safetensors")
    with pytest.raises(sim.InputError, match=rf"(?s)w\.safetensors.*{cause}"):
        sim.run(scenario(tmp_path))


def test_an_edge_variant_filter_refuses_another_graph(tmp_path):
    saved(tmp_path, "edge_variant")
    with pytest.raises(sim.InputError, match="only the graph that it was made for"):
        sim.run(scenario(tmp_path, GRAPH.T))
