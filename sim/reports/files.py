"""Lists the files beside a page, each with what it is for."""

from collections.abc import Iterable
from typing import NamedTuple

PURPOSES = {
    "summary.json": "The result's numbers, for programs",
    "scenario.yaml": "The scenario, to run it again",
    "results.csv": "The metrics of each combination and episode",
    "table.md": "The table, in Markdown",
    "table.tex": "The table, in LaTeX",
    "episodes.csv": "The metrics of each episode",
    "references.csv": "The metrics of each episode of the runs that this one is compared with",
    "steps.csv": "The means and the message counts of each step",
    "comparison.csv": "The errors and the costs of the centralized runs in each step",
    "outputs.csv": "Each node's outputs in the first episode",
    "messages.csv": "What became of each message",
    "incidents.json": "The faults that struck each recorded episode",
    "training.csv": "The progress of the training",
    "weights.safetensors": "The trained weights",
    "tuning.csv": "Each setting that was tried, with its objective",
    "worst.yaml": "A scenario that repeats the worst failure",
    "animation.gif": "The run as an animation",
    "animation.mp4": "The run as a video",
    "runs/": "A run folder for each combination",
    "figures/": "The figures",
    "stability/": "The tables of the stability analysis",
    "stress/": "The tables of the stress test",
    "record/": "The recorded states and messages",
    "inputs/": "The graphs that were given from Python",
}


class Entry(NamedTuple):
    """Names a file or a folder, and the files within such a folder."""

    name: str
    purpose: str
    members: list[str]


def entries(paths: Iterable[str]) -> list[Entry]:
    """Groups the files by folder, with the most useful first. The page itself is left out."""
    members: dict[str, list[str]] = {}
    for path in sorted(set(paths) - {"report.html"}):
        top, slash, within = path.partition("/")
        own = members.setdefault(top + slash, [])
        if within:
            own.append(path)
    names = dict.fromkeys([*(name for name in PURPOSES if name in members), *members])
    return [Entry(name, PURPOSES.get(name, ""), members[name]) for name in names]
