import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.engines.test_cluster import APART, POSSIBLE

ONLY_LOOPBACK = ["sh", "-c", 'ip link set lo up && mount -t tmpfs none /run && "$@"', "--"]


@pytest.mark.skipif(not POSSIBLE, reason="needs namespaces")
def test_runs_the_users_own_ray_and_a_cluster_follow_each_other_in_one_process(tmp_path):
    environment = os.environ | {
        "HOME": str(tmp_path),
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "RAY_AUTH_MODE": "token",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_TMPDIR": "/run",
        "RAY_USAGE_STATS_ENABLED": "0",
        "TMPDIR": "/run",
    }
    notebook = [sys.executable, Path(__file__).with_name("notebook.py")]
    subprocess.run([*APART, *ONLY_LOOPBACK, *notebook], cwd=tmp_path, env=environment, check=True, timeout=300)
