"""PyTorch's own samples of operators and modules. They run in a process of their own, since
importing them changes PyTorch's settings."""

import importlib.util
import os
import re
import subprocess
import sys

import pytest

SHARDS = 40
pytestmark = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")


def assert_no_fault(*options):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-m", "torch_suite", *options]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    counts = {
        what: int(n) for n, what in re.findall(r"(\d+) (agreed(?! but)|left out)", finished.stdout)
    }
    assert counts["agreed"] > counts.get("left out", 0)


def test_a_seeded_sample():
    assert_no_fault("--units=100", "--samples=2")


@pytest.mark.sampled(0)
@pytest.mark.parametrize("shard", range(SHARDS))
def test_every_sample(shard):
    assert_no_fault(f"--shard={shard}/{SHARDS}")
