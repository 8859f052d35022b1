"""Every navigation controller against every link condition: the share of robots that succeed, and their mean time."""

import argparse
from pathlib import Path
from typing import Any

from flocking_conditions import CONDITIONS
from navigation_conditions import FIELDS, cell, run_navigation
from navigation_tuning import TUNED
from timing import print_row

REFERENCE_CASES = {"Open": "navigation_open.npz", "Crowd": "navigation_crowded.npz"}
REFERENCE_EPISODES = 20
GCBF_HOLD = 10


def controllers(field: str, reference: Path | None) -> dict[str, list[Any]]:
    """Gives each row's controller for each condition. One that no link fault can affect runs only under the first."""
    rows: dict[str, list[Any]] = {"`direct`": ["direct"]}
    if reference:
        gcbf = {"kind": f"{Path(__file__).with_name('gcbf.py')}:GcbfPlus", "file": reference / "gcbf_actor.npz"}
        rows["GCBF+"] = [gcbf | {"hold": GCBF_HOLD if links else 0} for links in CONDITIONS.values()]
    rows["`expert`"] = ["expert"]
    rows["`barrier`, tuned"] = [{"kind": "barrier", **TUNED[field, condition]} for condition in CONDITIONS]
    return rows | {"GNN": ["gnn"] * len(CONDITIONS)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--reference", type=Path, help="run the cases and the weights of GCBF+ in this folder instead")
    parser.add_argument("--only", default="", help="the rows in whose field or controller this stands")
    options = parser.parse_args()
    print_row("Field", "Controller", *CONDITIONS, header=True)
    for field in REFERENCE_CASES if options.reference else FIELDS:
        world, episodes = FIELDS[field], options.episodes
        if options.reference:
            world = world | {"starts": options.reference / REFERENCE_CASES[field]}
            episodes = REFERENCE_EPISODES
        for label, each in controllers(field, options.reference).items():
            if options.only in f"{field}, {label}":
                runs = zip(each, CONDITIONS.values(), strict=False)
                cells = [
                    cell(run_navigation(controller, links, episodes, world).episodes) for controller, links in runs
                ]
                print_row(field, label, *cells, *["The same"] * (len(CONDITIONS) - len(cells)))


if __name__ == "__main__":
    main()
