import sys

import numpy as np
import pytest
import torch

from sim.cli import main
from sim.engines.actors.runtime import local_ray

pytest.register_assert_rewrite("tests.support")
torch.set_num_threads(1)  # the tensors here are tiny


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def ray_runtime():
    """One Ray for a module's runs."""
    with local_ray():
        yield


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs `gnn-sim` in this process and an empty folder. Gives its status, and its output with spaces folded."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gnn-sim", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        return stop.value.code, " ".join((printed.out + printed.err).split())

    return run
