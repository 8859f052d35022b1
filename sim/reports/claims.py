"""A figure for each of the paper's claims."""

import pandas as pd
from matplotlib.axes import Axes

from sim.reports.canvas import BLUE, GREEN, GREY, ORANGE, VERMILION, Plot, Plots, canvas
from sim.reports.claim_answers import DETECTORS
from sim.reports.stability import draw_spectra, table
from sim.runs.reader import RunFolder

DESIGNS = {
    "sharp": (DETECTORS["sharp"], VERMILION, "s--"),
    "smooth": (DETECTORS["smooth"], GREEN, "^-."),
    "gnn": (DETECTORS["gnn"], BLUE, "o-"),
}
MODELS = {
    "mean": ("mean rating", GREY, ":"),
    "linear": ("linear filter", VERMILION, "s--"),
    "gnn": ("GNN", ORANGE, "^-."),
    "halved": ("GNN, halved towards the mean", GREEN, "x:"),
    "penalised": ("penalised GNN", BLUE, "o-"),
}
FREQUENCY = "graph frequency λ"
DILATION = "dilation ε"


def figures(result: RunFolder) -> Plots:
    """Draws the figure of the claim that the run examined, if it examined one."""
    if claim := result.summary.get("stability", {}).get("claim"):
        drawings = {"equivariance": equivariance, "tradeoff": tradeoff, "mixing": mixing, "movies": movies}
        yield from drawings[claim["kind"]](result)


def equivariance(result: RunFolder) -> Plots:
    outputs = table(result, "equivariance")
    found = result.summary["stability"]["claim"]["found"]
    expected = outputs["original"].to_numpy()[outputs["was"].to_numpy()]
    figure, panels = canvas(2, size=(8.5, 4), sharex=True, sharey=True)
    for axes, (name, row), colour in zip(panels, found.items(), (BLUE, VERMILION), strict=True):
        axes.axline((expected[0], expected[0]), slope=1, color=GREY, linewidth=0.8)
        axes.plot(expected, outputs[name], "o", color=colour, markersize=4)
        axes.set(title=f"{name}\nlargest error {row['largest_error']:.2g}", xlabel="original output, relabelled")
    panels[0].set_ylabel("output after relabelling")
    caption = "A dot for each node, under the first permutation. The errors are the largest over all permutations."
    yield Plot("equivariance", caption, figure)


def tradeoff(result: RunFolder) -> Plots:
    curves, designs, energies = (table(result, name) for name in ("detectors", "designs", "energies"))
    figure, (left, middle, right) = canvas(3, size=(12, 3.8))
    for design in ("sharp", "smooth"):
        _draw_response(left, result, designs, design, DESIGNS[design][0])
        own = curves.loc[[design]].set_index("epsilon")
        _, colour, _ = DESIGNS[design]
        middle.plot(own["wanted"], "o-", color=colour, markersize=4, label=f"{design}: wanted")
        middle.plot(own["unwanted"], "x:", color=colour, markersize=5, label=f"{design}: unwanted")
    for name in ("wanted", "unwanted"):
        frequency = energies.index[int(energies[name].argmax())]
        left.axvline(frequency, color=GREY, linewidth=0.8, linestyle="-" if name == "wanted" else ":")
    draw_spectra(left, list(energies.index), list(energies.index * (1 + curves["epsilon"].max())))
    left.set(xlabel=FREQUENCY, ylabel="response h(λ)")
    middle.set(xlabel=DILATION, ylabel="length of the output")
    _draw_designs(right, curves, "change", "change / length of the answer")
    for axes in (left, middle, right):
        _legend_above(axes)
    caption = "Two filters that should pass the wanted frequency (solid line) and stop the unwanted (dotted)."
    yield Plot("tradeoff", f"{caption} Ŝ is S at the largest dilation.", figure)


def mixing(result: RunFolder) -> Plots:
    curves, designs, energies = (table(result, name) for name in ("detectors", "designs", "energies"))
    figure, (before, after, change, accuracy) = canvas(4, size=(13, 3.8))
    for axes, ending, label in ((before, "", "x"), (after, "_rectified", "|x|")):
        for name, colour, marker in (("wanted", "black", "o"), ("unwanted", ORANGE, "D")):
            shares = energies[name + ending][energies[name + ending] > 1e-4]
            axes.vlines(shares.index, 0, shares, color=colour, linewidth=1)
            axes.plot(shares, marker, color=colour, markersize=4, label=name)
        axes.set(xlabel=FREQUENCY, ylabel=f"share of the energy of {label}; response")
    _draw_response(before, result, designs, "smooth", "layer 0")
    _draw_response(after, result, designs, "gnn", "layer 1")
    _draw_designs(change, curves, "change", "change / length of the answer")
    _draw_designs(accuracy, curves, "accuracy", "share of trials told apart")
    accuracy.set_ylim(-0.03, 1.03)
    for axes in (before, after, change, accuracy):
        _legend_above(axes)
    caption = "The two signals before and after the nonlinearity, under the GNN's filters; then all three detectors."
    yield Plot("mixing", caption, figure)


def movies(result: RunFolder) -> Plots:
    results = table(result, "movies")
    figure, panels = canvas(2, size=(10, 3.8))
    for axes, column, label in zip(panels, ("rmse", "moved"), ("test RMSE", "RMS change of predictions"), strict=True):
        for model, (name, colour, style) in MODELS.items():
            splits = results[results["model"] == model].groupby("share")[column]
            mean = splits.mean()
            error = splits.sem().fillna(0)
            axes.plot(100 * mean.index, mean, style, color=colour, label=name, markersize=4)
            axes.fill_between(100 * mean.index, mean - error, mean + error, color=colour, alpha=0.15, linewidth=0)
        axes.set(xlabel="ratings that the graph is estimated from (%)", ylabel=f"{label} (stars)")
        axes.invert_xaxis()
    panels[0].legend(frameon=False)
    caption = f"Means of {results.index.nunique()} splits, with their standard errors. Nothing is trained again."
    yield Plot("movies", f"{caption} Data: MovieLens-100k, by GroupLens (Harper and Konstan, 2015).", figure)


def _draw_response(axes: Axes, result: RunFolder, designs: pd.DataFrame, design: str, label: str) -> None:
    constant = result.summary["stability"]["claim"]["found"][design]["C"]
    _, colour, style = DESIGNS[design]
    axes.plot(designs[design], style[1:], color=colour, label=f"{label}, C = {constant:.2g}")


def _draw_designs(axes: Axes, curves: pd.DataFrame, column: str, label: str) -> None:
    for design, own in curves.groupby("design", sort=False):
        name, colour, style = DESIGNS[str(design)]
        axes.plot(own["epsilon"], own[column], style, color=colour, label=name, markersize=4)
    axes.set(xlabel=DILATION, ylabel=label)


def _legend_above(axes: Axes) -> None:
    axes.legend(frameon=False, fontsize=9, loc="lower left", bbox_to_anchor=(0, 1))
