"""The section by which a scenario runs an exported program as its controller."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, ValidationInfo

from sim.errors import require_extra
from sim.section import locate
from sim.worlds.spec import ControllerSpec

if TYPE_CHECKING:
    from agents.program import Program
    from sim.worlds.world import World


def _of_an_export(folder: Path, info: ValidationInfo) -> Path:
    return locate(folder, info, within="node.json").parent


def _built_in(value: object) -> Literal[0]:
    if str(value) != "0":
        raise ValueError("an exported node holds messages itself, for as long as it was exported to")
    return 0


class ExportedSpec(ControllerSpec):
    """The program in the `folder` that `gnn-sim export` wrote, run node by node on its real packets."""

    folder: Annotated[Path, AfterValidator(_of_an_export)]
    hold: Annotated[int, BeforeValidator(_built_in)] = 0

    def files(self) -> Iterator[Path]:
        yield self.folder / "node.json"
        yield from sorted(self.folder.glob("*.onnx"))

    def inputs(self) -> int | None:
        """Gives the width of a signal that it reads. What is wrong with a damaged export is said when it is built."""
        with suppress(ValueError, LookupError, TypeError):
            return int(json.loads((self.folder / "node.json").read_bytes())["readings"]["signal"]["shape"][0])
        return None

    def build(self, world: World) -> Program:
        require_extra("export", "onnxruntime")
        from sim.exports.controller import exported_for

        return exported_for(world, self.folder)
