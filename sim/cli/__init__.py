"""The `gnn-sim` command."""

import atexit
import gc
import io
import signal
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from sim.cli import commands, graph
from sim.errors import InputError, SimError, in_own_code


def _with_bare_flags(parameters: list[Any]) -> list[Any]:
    """Keeps the help from showing a flag as `--resume <bool>`, as if it took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


app = typer.Typer(
    cls=_Group,
    help="Decentralized GNN control on Ray actors, over links that fail.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
COMMANDS: dict[str, Callable[..., None]] = {
    "run": commands.run,
    "compare": commands.compare,
    "train": commands.train,
    "tune": commands.tune,
    "stress": commands.stress,
    "stability": commands.stability,
    "sweep": commands.sweep,
    "export": commands.export,
    "report": commands.report,
    "animate": commands.animate,
    "graph": graph.graph,
    "list": commands.list_,
    "init": commands.init,
    "check": commands.check,
    "schema": commands.schema,
}
for name, command in COMMANDS.items():
    app.command(name, cls=_Command)(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from sim.runs.summary import version

        print(f"gnn-sim {version('gnn-sim') or '(not installed)'}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the release.")] = False,
) -> None:
    """Declares the options that come before a command."""


def main(default_command: str | None = None) -> None:
    """Exits with 0, with 2 for bad input, or with 1 for a run that failed."""
    arguments = sys.argv[1:]
    if default_command and arguments and arguments[0] not in (*COMMANDS, "--help", "--version"):
        arguments.insert(0, default_command)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label need not fit the terminal's encoding
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a terminated run also tidies up
    gc.set_threshold(*gc.get_threshold()[:2], 100)  # full collections would add half a second to the imports
    atexit.register(gc.freeze)  # or Python's last act is a walk through all that the libraries hold
    try:
        app(arguments)
    except SimError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except Exception as error:
        if (where := in_own_code(error)) is None:
            raise
        sys.exit(f"error: {where}")
