"""What the sensor world's tests share: its scenarios, and ways to run them."""

import numpy as np
import pandas as pd

import sim
from tests.support import SHARED, on_engine

STATIONS = "station,x,y\na,0,0\nb,1,0\nc,2,1\nd,4,0\n"
NAN = np.nan


def generated(controller="gnn", links=(), **world):
    world = {"kind": "sensor", "nodes": 9, "steps": 12} | world
    return {"dtype": "float64", "world": world, "controller": controller, "links": list(links)}


def recorded(folder, values, controller="tikhonov", **world):
    (folder / "stations.csv").write_text(STATIONS)
    times = pd.date_range("2024-03-01", periods=len(values), freq="10min", name="time")
    pd.DataFrame(values, times, list("abcd")).to_csv(folder / "series.csv")
    files = {"graph": {"file": folder / "stations.csv", "neighbours": 2}, "series": folder / "series.csv"}
    return {"dtype": "float64", "world": {"kind": "sensor"} | files | world, "controller": controller}


def flown(job):
    """Each field of the state, and the action, as [steps, rows]."""
    states, _ = on_engine(job, "local")
    return {name: column.reshape(job.world.steps, -1) for name, column in states.items()}


def cost(scenario, controller):
    return sim.run(sim.load(scenario, {"controller": controller, "output.record": False})).metrics["cost"]


def molene(**world):
    folder = SHARED / "data" / "molene"
    files = {"graph": {"file": folder / "stations.csv", "neighbours": 6}, "series": folder / "temperatures.csv"}
    return sim.load({"seed": 77, "world": {"kind": "sensor"} | files | world})
