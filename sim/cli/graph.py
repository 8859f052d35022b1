"""The command that says how a graph file was read."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sim.cli.display import show_rows
from sim.errors import InputError
from sim.readers.graph_spec import GraphSpec
from sim.runs.folder import unused
from sim.scenario.loading import validated


def graph(
    file: Annotated[Path, Argument(help="An edge list, a matrix, GraphML, GML, coordinates or a trace.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The drawing. By default a new PNG named for FILE.")
    ] = None,
    draw: Annotated[bool, Option(help="Whether to draw it.")] = True,
    format: Annotated[str | None, Option(help="By default, told from the file's ending and shape.")] = None,
    directed: Annotated[bool | None, Option("--directed/--undirected", help="How to read an edge list.")] = None,
    header: Annotated[bool | None, Option(help="Whether a table's first row names its columns.")] = None,
    weight: Annotated[str | None, Option(help="The column or attribute of weights.")] = None,
    sender: Annotated[str | None, Option(help="The column of senders, by name or number.")] = None,
    receiver: Annotated[str | None, Option(help="The column of receivers, by name or number.")] = None,
    parallel: Annotated[str | None, Option(help="How parallel links merge: sum, mean, min or max.")] = None,
    label: Annotated[str | None, Option(help="The attribute or column that names the nodes.")] = None,
    axes: Annotated[str | None, Option(metavar="X,Y", help="The columns of coordinates, by name or number.")] = None,
    unit: Annotated[str | None, Option(help="The coordinates' unit: m, km, ft, mi or degrees.")] = None,
    time_format: Annotated[str | None, Option(help="How a trace writes its times.")] = None,
    radius: Annotated[float | None, Option(help="Link coordinates this close.")] = None,
    neighbours: Annotated[int | None, Option(help="Link coordinates to this many nearest.")] = None,
) -> None:
    """Say what was read from a graph file, and draw it. The options are the keys of world.graph."""
    keys = {"format": format, "directed": directed, "header": header, "weight": weight, "radius": radius}
    keys |= {"sender": sender, "receiver": receiver, "parallel": parallel, "label": label, "unit": unit}
    spec = validated(
        GraphSpec,
        keys | {"file": file, "time_format": time_format, "neighbours": neighbours, "axes": axes and axes.split(",")},
        file,
    )
    if out is not None and out.exists():
        raise InputError(f"{out}: already exists; name another file")

    from sim.readers.graphs import read_described
    from sim.reports.graph import describe, draw_graph
    from sim.reports.style import default_style

    found, facts = read_described(spec)
    show_rows([*(fact.partition(": ")[::2] for fact in facts), *describe(found)])
    if draw:
        out = out or unused(Path(file.name.partition(".")[0] or "graph"), ".png")
        try:
            with default_style():
                draw_graph(found, file.name).savefig(out)
        except (OSError, ValueError) as error:
            raise InputError(f"{out}: cannot be written: {error}") from None
        print(f"\nDrawing: {out}")
