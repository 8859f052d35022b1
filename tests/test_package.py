import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_data_file_goes_into_the_wheel():
    patterns = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-data"]
    folders = [ROOT / name for name in ("sim", "agents", "gnn", "scenarios")]
    packages = [ROOT / "agents", *(marker.parent for folder in folders for marker in folder.rglob("__init__.py"))]
    shipped = {
        path
        for package in packages
        for pattern in ["*.py", *patterns["*"], *patterns.get(".".join(package.relative_to(ROOT).parts), [])]
        for path in package.glob(pattern)
    }
    files = {path for folder in folders for path in folder.rglob("*.*") if "__pycache__" not in path.parts}
    assert files - shipped == set()
