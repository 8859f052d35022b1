"""Writes incidents.json, which says what the link models and the world did to each recorded episode, and when."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from sim.draws import Rows
from sim.engines.job import Job, Selection
from sim.errors import RunError, blame_own_code
from sim.runs.reader import INCIDENTS
from sim.worlds.incidents import Incident
from sim.worlds.world import World


def has_incidents(job: Job) -> bool:
    """Says whether anything can strike in this job, so that its folder gets the file."""
    return bool(job.faults.acting) or type(job.world).incidents is not World.incidents


def write_incidents(folder: Path, job: Job, record: Selection) -> None:
    """Lists the incidents of the episodes in the `record`. With no record it lists those of episode 0."""
    if not record.steps:
        episodes = [0]
    else:
        episodes = list(job.episodes) if record.episodes is None else np.unique(record.episodes).tolist()
    listed = [entry for episode in episodes for entry in _entries(job, episode, record)]
    (folder / INCIDENTS).write_text(json.dumps(listed))


def _entries(job: Job, episode: int, record: Selection) -> list[dict[str, Any]]:
    """Gives the entries of one episode, without those that would begin after its end."""
    world = job.world
    rows = Rows.grid(job.seed, range(episode, episode + 1), np.arange(world.nodes))
    incidents = [
        Incident(model.name, model.start, model.until, model.singles_out(rows, key)) for key, model in job.faults.acting
    ]
    try:
        incidents += world.incidents(rows)
        entries = [_entry(incident, world.nodes, record) for incident in incidents if incident.start < world.steps]
    except Exception as error:
        blame_own_code(error, f"{type(world).__name__}.incidents, episode {episode}")
    return [{"episode": episode} | entry for entry in entries]


def _entry(incident: Incident, count: int, record: Selection) -> dict[str, Any]:
    """Gives an incident of a world with `count` nodes as plain data, which names only the nodes in the record."""
    nodes = np.asarray(incident.nodes, int).ravel()
    links = np.asarray(incident.links, int).reshape(-1, 2)
    if not np.isin(np.append(nodes, links), np.arange(count)).all():
        raise RunError(f"the incident '{incident.label}' must name its nodes by number, from 0 to {count - 1}")
    recorded = np.arange(count if record.steps else 0) if record.nodes is None else record.nodes
    return {
        "label": str(incident.label),
        "start": int(incident.start),
        "until": None if incident.until is None else int(incident.until),
        "nodes": nodes[np.isin(nodes, recorded)].tolist(),
        "links": links[np.isin(links, recorded).all(1)].tolist(),
        "is_random": bool(incident.is_random),
    }
