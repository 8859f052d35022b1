"""What the grid's tests share."""

from tests.support import job_of, on_engine

QUIET = {
    "load_steps": {"count": 0},
    "line_trips": {"count": 0},
    "renewables": {"size": 0},
    "noise": {"frequency": 0, "power": 0},
}


def grid_scenario(controller="dapi", links=(), **world):
    return {"dtype": "float64", "world": {"kind": "grid", **world}, "controller": controller, "links": list(links)}


def history(scenario):
    """The states and actions of one episode, each [steps, buses]."""
    job = job_of(scenario, episodes=1)
    return {name: values.reshape(job.world.steps, -1) for name, values in on_engine(job, "local")[0].items()}
