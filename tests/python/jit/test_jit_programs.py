"""The benchmarks' programs run unchanged, and follow the changes between their calls."""

import copy
import sys

import numpy as np
import pytest

import cinn
from benchmarks.programs.cases import CASES
from benchmarks.programs.compare import assert_same

# The global that each program reads, with its value for the last call.
GLOBALS = {
    "fdtd_2d": ("COURANT", 0.4),
    "gray_scott": ("DIFFUSION_U", 0.14),
    "lattice_boltzmann": ("WEIGHTS", np.array([0.4] + [0.12] * 4 + [0.03] * 4)),
    "shallow_water": ("GRAVITY", 3.71),
    "shock_tube": ("GAMMA", 5 / 3),
    "star_cluster": ("SOFTENING", 0.2),
    "lennard_jones": ("CUTOFF", 2.0),
    "newton_basins": ("CUBE_ROOTS", np.exp(-2j * np.pi * np.arange(3) / 3)),
    "smith_waterman": ("GAP", -1),
    "crc32": ("CRC_TABLE", np.arange(256, dtype=np.uint32) * 0x10203),
    "check_frames": ("CCITT_POLY", 0x8005),
    "dbscan": ("NOISE", -2),
    "sobel_edges": ("LUMA", np.array([0.2126, 0.7152, 0.0722], np.float32)),
}


def holds_state(argument):
    return isinstance(argument, np.random.Generator) or hasattr(argument, "__dict__")


def changed(argument, call):
    """Floats change from the second call on, and ints in the third."""
    if type(argument) in (float, complex):
        return argument * (1 - call / 64)
    return argument + call // 2 if type(argument) is int else argument


def arguments_for(case, call, previous):
    """New data and numbers, with the objects and generators that the previous call left."""
    made = [changed(x, call) for x in case.make(np.random.default_rng(call), False)]
    return [
        old if holds_state(old) else new for old, new in zip(previous or made, made, strict=True)
    ]


def globals_of(module):
    return {name: value for name, value in vars(module).items() if name.isupper()}


@pytest.mark.filterwarnings("ignore:invalid value")  # One more station has no readings.
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_three_calls_do_what_numpy_does(case, monkeypatch):
    jitted, module = cinn.jit(case.function), sys.modules[case.function.__module__]
    ours, theirs = None, None
    for call in range(3):
        if call == 2 and case.name in GLOBALS:
            monkeypatch.setattr(module, *GLOBALS[case.name])
        ours, theirs = arguments_for(case, call, ours), arguments_for(case, call, theirs)
        wanted = case.function(*theirs)
        outside = copy.deepcopy(globals_of(module))
        assert_same(jitted(*ours), wanted, case.tolerance, f"result {call}")
        assert_same(ours, theirs, case.tolerance, f"arguments {call}")
        assert_same(globals_of(module), outside, 0, f"globals {call}")
