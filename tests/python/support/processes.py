"""Runs scripts in new processes, for what a process can do only once."""

import ctypes.util
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

PRELUDE = """
import sys
import numpy as np
import cinn

def doubler(target="cuda"):
    b = cinn.frontend.NetBuilder()
    y = b.scale(b.create_input("float32", [2], "x"), 2)
    return cinn.compile(b.build(), [y], target)

def print_error(action):
    try:
        action()
    except cinn.Error as error:
        assert isinstance(error, RuntimeError)
        print(error)

def assert_only_the_cpu_is_usable():
    assert not cinn.is_compiled_with_cuda()
    assert cinn.DefaultTarget() == cinn.DefaultHostTarget()

X = np.float32([1, 2])
"""
EMULATE = "from support.emulator import load; emulator = load()"


def output_of(*scripts, first=""):
    """Runs the scripts in a new process, which must end cleanly. `first` precedes all imports."""
    path = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    finished = subprocess.run(
        [sys.executable, "-c", "\n".join(map(textwrap.dedent, [first, PRELUDE, *scripts]))],
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def skip_if_installed(library):
    if ctypes.util.find_library(library):
        pytest.skip(f"this machine has lib{library}")
