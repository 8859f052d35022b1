"""The sentence that says what an experiment on one of the paper's claims found."""

from typing import Any

from sim.reports.phrases import listed, percent

DETECTORS = {"sharp": "sharp filter", "smooth": "integral-Lipschitz filter", "gnn": "GNN"}

Found = dict[str, dict[str, Any]]


def claim_answer(claim: dict[str, Any]) -> str:
    answers = {"equivariance": _equivariance, "tradeoff": _detectors, "mixing": _detectors, "movies": _movies}
    return answers[claim["kind"]](claim["found"])


def _equivariance(found: Found) -> str:
    both, signal_alone = (row["largest_error"] for row in found.values())
    control = f"relabelling the signal alone, as a control, changes them by {signal_alone:.2g}"
    return f"Relabelling the graph and the signal relabels the outputs, to within {both:.2g}; {control}."


def _detectors(found: Found) -> str:
    scores = [
        f"{percent(row['accuracy'])} to {percent(row['least_accuracy'])} for the {DETECTORS[design]}"
        for design, row in found.items()
    ]
    return f"Dilating the shift takes the share of trials that are told apart, at worst, from {listed(scores)}."


def _movies(found: Found) -> str:
    plain, penalised = found["gnn"], found["penalised"]
    moved = f"predictions move by {penalised['moved']:.2g} stars, and the plain GNN's by {plain['moved']:.2g}"
    errors = f"their test RMSE on the whole graph is {penalised['rmse']:.3f} and {plain['rmse']:.3f}"
    return f"On graphs estimated from fewer ratings, the penalised GNN's {moved}; {errors}."
