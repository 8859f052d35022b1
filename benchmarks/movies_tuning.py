"""Chooses the overlap of the movie graph and the penalty, on splits whose seeds the bundled scenario never uses.

    python benchmarks/movies_tuning.py PATH/TO/ml-100k

The overlap is the one that gives the plain GNN its lowest RMSE. The penalty is then the one that best keeps both the
predictions' move within half the plain GNN's, and the RMSE within 0.02 of it.
With --certificate, the penalty is on the certificate instead of C.
"""

import argparse
from functools import cache
from pathlib import Path

import sim
from sim.paper.claims import Movies
from sim.paper.movies import experiment, findings
from sim.progress import quiet

OVERLAPS = (10, 20, 30)
PENALTIES = (0.001, 0.002, 0.003, 0.005, 0.01)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=30)
    parser.add_argument("--certificate", type=float, nargs="+", metavar="PENALTY", help="try these, at overlap 20")
    options = parser.parse_args()
    claim = Movies(kind="movies", splits=options.splits, shares=[0.9, 0.7, 0.5, 0.3, 0.1], distributed=0)
    print("| Overlap | Penalty | Plain GNN's RMSE | Penalised: RMSE gap | Moves, as a ratio |\n|--:|--:|--:|--:|--:|")

    @cache
    def trial(overlap: int, penalty: float) -> tuple[float, float]:
        settings = {
            "seed": 100,
            "world.folder": options.folder,
            "world.overlap": overlap,
            "controller.penalty": penalty,
            "controller.penalty_on": "certificate" if options.certificate else "lipschitz",
        }
        found = findings(experiment(claim, sim.load("movies", settings), quiet)[0])
        rmse, against = found["gnn"]["rmse"], found["penalised against gnn"]
        gap, ratio = against["rmse_gap"], against["moved_ratio"]
        print(f"| {overlap} | {penalty} | {rmse:.3f} | {gap:+.3f} | {ratio:.2f} |", flush=True)
        return rmse, max(gap / 0.02, ratio / 0.5)

    if options.certificate:
        print(f"\nPenalty {min(options.certificate, key=lambda penalty: trial(20, penalty)[1])}")
        return
    overlap = min(OVERLAPS, key=lambda overlap: trial(overlap, 0.003)[0])
    print(f"\nOverlap {overlap}, penalty {min(PENALTIES, key=lambda penalty: trial(overlap, penalty)[1])}")


if __name__ == "__main__":
    main()
