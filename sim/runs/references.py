"""references.csv: the metrics of the other runs that a command made on the same episodes, such as the expert's."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from sim.runs.execute import Outcome

REFERENCES = "references.csv"


def write_references(folder: Path, outcomes: Mapping[str, Outcome]) -> None:
    """Writes a row for each reference and episode, so that a report can pair them with the run's own episodes."""
    if outcomes:
        episodes = {name: outcome.episodes for name, outcome in outcomes.items()}
        pd.concat(episodes, names=["reference", "episode"]).to_csv(folder / REFERENCES)
