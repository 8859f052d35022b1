"""The scenarios and weights that come with the package, by name."""

from pathlib import Path

import scenarios

FOLDER = Path(scenarios.__file__).parent


def examples() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.rglob("*.yaml"), key=lambda path: (len(path.parts), path))}


def weights() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("weights/*.safetensors"))}
