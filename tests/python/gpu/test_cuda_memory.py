"""Giving device memory back, and memory that another library may still be reading."""

import numpy as np
import pytest

import cinn
from cinn._model.compiling import compile_model
from cinn._model.values import constant
from cinn._trace import Trace
from support.device_arrays import (
    DeviceArray,
    assert_holds,
    new_stream,
    on_gpu,
    reverser,
    synchronize,
)
from support.dlpack import Consumer
from support.processes import EMULATE, output_of

pytestmark = pytest.mark.usefixtures("cuda")

X = np.arange(35, dtype="float32").reshape(5, 7)


def test_empty_cache_frees_the_idle_blocks_of_each_device_and_no_others(emulator):
    large = np.ones((512, 512), "float32")
    inputs = [DeviceArray(large, gpu=gpu) for gpu in (0, 1)]
    (kept,) = reverser()(X)
    cinn.runtime.empty_cache()
    before = emulator.allocated_bytes
    for x in inputs:
        reverser()(x)
    assert emulator.allocated_bytes == before + 2 * large.nbytes
    cinn.runtime.empty_cache()
    assert emulator.allocated_bytes == before
    assert_holds(kept, np.flip(X))


def test_programs_that_hold_the_same_constant_share_its_upload(emulator, rng):
    def picker(table, rows):
        with Trace("pick") as trace:
            y = constant(table)[trace.input("i", np.dtype("int64"), [rows])]
            return compile_model(trace.build(), [y.variable], "cuda")

    table, other = rng.standard_normal((2, 512, 512), "float32")
    cinn.runtime.empty_cache()
    before = emulator.allocated_bytes
    cases = [(picker(x, rows), x, rows) for x, rows in [(table, 1), (table, 2), (other, 1)]]
    for executable, x, rows in cases:
        assert_holds(executable(np.arange(rows))[0], x[:rows])
    assert (emulator.allocated_bytes - before) // table.nbytes == 2
    del cases[0]
    cinn.runtime.empty_cache()
    assert_holds(cases[0][0](np.arange(2))[0], table[:2])


def test_empty_cache_does_not_start_the_driver_and_is_harmless_after_a_fork(emulator):
    script = """
        import os
        cinn.runtime.empty_cache()
        cinn.runtime.check_indices()
        assert "libcuda" not in open("/proc/self/maps").read()
    """
    forked = """
        doubler()(X)
        if os.fork() == 0:
            cinn.runtime.empty_cache()
            os._exit(0)
        print(os.wait()[1])
    """
    assert output_of(script, EMULATE, forked) == "0\n"


@pytest.mark.parametrize("fate", ["dropped", "overwritten"])
@pytest.mark.parametrize("consumer", [1, "another", "any"])
def test_a_result_keeps_its_values_for_what_a_consumer_has_queued(emulator, consumer, fate):
    emulator.free_waits = consumer != 1
    cinn.runtime.empty_cache()
    own, stream = new_stream(), 1 if consumer == 1 else new_stream()
    y, later, out = on_gpu(X), DeviceArray(X + 1), DeviceArray(-X)
    view = Consumer(y.__dlpack__(stream=-1 if consumer == "any" else stream))
    out.copy_from(view.address, stream)
    view.release()
    if fate == "overwritten":
        reverser()(later, out=[y], stream=own)
    else:
        del y
        for _ in range(20):
            reverser()(later, stream=new_stream())
        for result in [reverser()(later, stream=own)[0] for _ in range(40)]:
            assert_holds(result, np.flip(X) + 1)
    synchronize(own)
    assert_holds(out.whole(stream), X)
