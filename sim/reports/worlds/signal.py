"""The signal on its graph, before and after."""

from sim.reports import canvas
from sim.reports.graph import draw_labels
from sim.runs.reader import RunFolder


def figures(result: RunFolder) -> canvas.Plots:
    episode, states, fates = canvas.first_recorded(result)
    if not states:
        return
    nodes = states["node"]
    fates = canvas.among(canvas.first_round(fates, 0), nodes)
    positions = canvas.positions_of(result, nodes, fates["sender"], fates["receiver"])
    figure, panels = canvas.canvas(2, size=(11, 5))
    for axes, title, values in zip(panels, ("input", "output"), (states["signal"], states["action"]), strict=True):
        legend = canvas.draw_messages(axes, positions, fates, len(nodes))
        dots = canvas.draw_nodes(axes, positions, values[:, 0], size=4)
        draw_labels(axes, positions, [result.labels[node] for node in nodes])
        figure.colorbar(dots, ax=axes, shrink=0.8, label=f"first feature of the {title}")
        axes.set(title=title, aspect="equal")
        axes.set_axis_off()
    canvas.legend_below(figure, legend)
    caption = f"{len(nodes):,} nodes of episode {episode}. Each message of the first round is drawn as the half"
    yield canvas.Plot("signal", f"{caption} of its link at the receiver.", figure)
