"""Kernels stay within arrays that have no room to spare.

cinn rounds its own allocations up, which hides a small overrun from the emulator and from
compute-sanitizer. These arrays are another library's, of the exact size.
"""

import numpy as np
import pytest

import cinn
from support.compare import assert_same
from support.device_arrays import DeviceArray
from support.dtypes import sample
from support.programs import build
from support.random_steps import random_program

FUNCTIONS = {
    "pointwise": lambda b, x: [b.abs(x), b.cast(x, "int8")],
    "sums": lambda b, x: [b.reduce_sum(x, axes) for axes in ([0], [1], [])],
    "softmax": lambda b, x: [b.softmax(x, [axis]) for axis in (0, 1)],
    "transpose": lambda b, x: b.transpose(x, [1, 0]),
    "concat": lambda b, x: b.concat([x, b.reverse(x, [1])], 1),
    "routines": lambda b, x: [*b.top_k(x, 40, 1, True), b.cumsum(x, 0, reverse=True)],
}


def expect_no_overrun(executable, *arrays):
    wanted = [np.asarray(result) for result in executable(*arrays)]
    outputs = [DeviceArray(np.zeros_like(want)) for want in wanted]
    executable(*map(DeviceArray, arrays), out=outputs)
    for output, want in zip(outputs, wanted, strict=True):
        assert_same(output.whole(), want)


@pytest.mark.sampled(30)
@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("shape", [(1, 3), (5, 17), (33, 1000), (1031, 7), (3, 20_001)], ids=str)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_ragged_edges(name, shape, dtype, symbolic, cuda, rng):
    x = sample(rng, shape, dtype)
    program, outputs = build(FUNCTIONS[name], x, shapes=[["m", "n"]] if symbolic else None)
    expect_no_overrun(cinn.compile(program, outputs, "cuda"), x)


@pytest.mark.sampled(15)
@pytest.mark.parametrize("seed", range(4000, 4150))
def test_random_programs(seed, cuda):
    generated = random_program(seed, symbolic=seed % 3 == 0)
    outputs = [value.variable for value in generated.outputs()]
    executable = cinn.compile(generated.builder.build(), outputs, "cuda")
    for i in range(len(generated.bindings)):
        expect_no_overrun(executable, *[value.arrays[i] for value in generated.inputs])
