"""A container's limits count, and not the machine's. The tests write the files that Linux would show."""

import os

import pytest
import torch

import sim
from sim import machine
from tests.support import flock_scenario

VERSION_2 = {
    "memberships": "0::/pod/box\n",
    "pod/cpu.max": "150000 100000\n",
    "pod/box/cpu.max": "max 100000\n",
    "pod/memory.max": "max\n",
    "pod/memory.current": "900000000\n",
    "pod/box/memory.max": "2000000000\n",
    "pod/box/memory.current": "900000000\n",
    "pod/box/memory.stat": "anon 500000000\nactive_file 100000000\ninactive_file 300000000\n",
}
VERSION_1 = {  # Docker names the group as the machine sees it, and shows it at the root
    "memberships": "4:memory:/docker/box\n2:cpu,cpuacct:/docker/box\n0::/\n",
    "cpu/cpu.cfs_quota_us": "50000\n",
    "cpu/cpu.cfs_period_us": "100000\n",
    "memory/memory.limit_in_bytes": "2000000000\n",
    "memory/memory.usage_in_bytes": "900000000\n",
    "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 400000000\n",
}
UNLIMITED = {"memberships": "2:cpu:/\n", "cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}


@pytest.fixture
def container(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(machine, "CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)

    def enter(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return enter


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_one_core_and_two_gigabytes(container, files):
    container(files)
    assert (machine.cores(), machine.free_memory()) == (1, 1_500_000_000)
    with pytest.raises(sim.InputError, match=r"20 actors .* 1\.5 GB is free; 5 would fit"):
        sim.check(flock_scenario(nodes=20, engine={"actors": 20}))
    with pytest.raises(sim.InputError, match=r"20 actors .* 5 would fit"):
        sim.sweep(flock_scenario(engine={"actors": 20}, sweep={"seed": list(range(20))}))


@pytest.mark.parametrize("files", [UNLIMITED, {}])
def test_no_limit(container, files):
    container(files)
    assert machine.cores() == 64


def test_a_run_keeps_torch_within_the_quota_and_then_restores_its_threads(container, request):
    container(VERSION_2)
    request.addfinalizer(lambda: torch.set_num_threads(1))
    torch.set_num_threads(4)
    seen = set()
    sim.run(flock_scenario(steps=2), progress=lambda task, done: seen.add(torch.get_num_threads()))
    assert (seen, torch.get_num_threads()) == ({1}, 4)
