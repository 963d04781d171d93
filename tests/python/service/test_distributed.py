"""The examples that run on several processes, which talk over the loopback address."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest


def output_of_example(name, needs):
    if importlib.util.find_spec(needs) is None:
        pytest.skip(f"{needs} is not installed")
    script = Path(__file__).parents[3] / "examples" / name
    finished = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=600)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def test_a_jitted_function_maps_over_the_blocks_of_a_dask_array():
    output = output_of_example("dask_blocks.py", "distributed")
    assert "21 blocks on 2 worker processes agree with NumPy" in output


def test_a_compiled_model_trains_in_distributed_data_parallel():
    output = output_of_example("data_parallel.py", "torch")
    assert "2 processes agree with eager mode on the whole batch" in output
