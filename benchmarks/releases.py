"""This checkout beside another, such as an earlier commit: whole commands, as a user types them.

python benchmarks/releases.py PATH/TO/OTHER/CHECKOUT
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import print_row, seconds

HERE = Path(__file__).parents[1]
SHORT_RECIPE = {"train.iterations": 160, "train.validation": {"episodes": 32, "every": 40}, "output.report": False}
CASES: dict[str, tuple[list[str], dict[str, object]]] = {
    "compare": (["compare", "flocking"], {}),
    "recipe": (["train", "flocking", "--engine", "local"], SHORT_RECIPE),  # a tenth of each part of the recipe
}


def typed(checkout: Path, words: list[str], changes: dict[str, object]) -> float:
    settings = [f"--set={key}={json.dumps(value)}" for key, value in changes.items()]
    command = [sys.executable, "-m", "sim", *words, *settings]
    environment = os.environ | {"PYTHONPATH": str(checkout.absolute())}
    with tempfile.TemporaryDirectory() as folder:
        return seconds(partial(subprocess.run, command, check=True, capture_output=True, cwd=folder, env=environment))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("other", type=Path)
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--repeats", type=int, default=3, help="the best counts, since the first may compile kernels")
    options = parser.parse_args()
    print_row("Case", "The other (s)", "This (s)", "Ratio", header=True)
    for name in options.cases:
        times = [[typed(checkout, *CASES[name]) for checkout in (options.other, HERE)] for _ in range(options.repeats)]
        other, this = map(min, zip(*times, strict=True))
        print_row(name, f"{other:.1f}", f"{this:.1f}", f"{this / other:.2f}")


if __name__ == "__main__":
    main()
