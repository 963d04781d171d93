"""Calls on a GPU: streams, devices, threads, memory, graphs, callbacks and CINN's entry points."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import cinn
from cinn.framework import Scope
from cinn.frontend import NetBuilder
from support.device_arrays import (
    DeviceArray,
    adder,
    assert_holds,
    current,
    new_stream,
    on_gpu,
    reverser,
    synchronize,
)
from support.dlpack import CUDA

pytestmark = pytest.mark.usefixtures("cuda")

X = np.arange(35, dtype="float32").reshape(5, 7)
STREAM_FORMS = {
    "handle": int,
    "protocol": lambda handle: SimpleNamespace(__cuda_stream__=lambda: (0, handle)),
    "attribute": lambda handle: SimpleNamespace(cuda_stream=handle),
}


@pytest.fixture
def register():
    yield lambda body: cinn.register_packed_func("on_the_host")(body)
    cinn.Registry.remove("on_the_host")


def around_a_callback():
    """2 * on_the_host(x + 1)."""
    b = NetBuilder()
    x = b.scale(b.create_input("float32", X.shape, "x"), 1, 1)
    y = b.scale(b.call_packed("on_the_host", [x], [(X.shape, "float32")])[0], 2)
    return cinn.compile(b.build(), [y], "cuda")


def test_the_gpu_is_the_default_target():
    assert cinn.is_compiled_with_cuda()
    assert cinn.DefaultTarget() == cinn.DefaultNVGPUTarget()


@pytest.mark.parametrize("form", STREAM_FORMS)
def test_the_work_is_queued_on_the_callers_stream(emulator, form):
    stream, out = new_stream(), DeviceArray(X)
    reverser()(DeviceArray(X), out=[out], stream=STREAM_FORMS[form](stream))
    assert_holds(out.whole(), X)  # The emulator runs nothing until something waits for it.
    assert_holds(out.whole(stream), np.flip(X))


def test_tensors_pass_between_streams_without_the_caller_waiting():
    streams = [new_stream(), None, new_stream(), 2]
    one, total = on_gpu(np.ones_like(X)), on_gpu(X)
    for step in range(60):
        (total,) = adder()(total, one, stream=streams[step % len(streams)])
    assert_holds(total, X + 60)


def test_a_tensor_is_not_overwritten_while_another_stream_reads_it():
    x = on_gpu(X)
    (y,) = reverser()(x, stream=new_stream())
    x.from_numpy(X + 1)
    assert_holds(y, np.flip(X))


def test_a_call_runs_on_the_device_of_its_arguments(emulator):
    for x in (DeviceArray(X, gpu=1), DeviceArray(X.T.copy(), np.transpose, gpu=1)):
        (y,) = adder()(x, X, stream=new_stream(1))
        assert y.__dlpack_device__() == (CUDA, 1)
        (z,) = reverser()(y)
        assert repr(z) == "Tensor(float32[5, 7], cuda:1)"
        assert_holds(z, np.flip(X + X))


def test_host_arrays_go_to_the_current_device(emulator):
    with current(1):
        tensors = [on_gpu(X), *reverser()(np.flip(X))]
    for tensor in tensors:
        tensor.from_numpy(np.asarray(tensor) + 1, "cuda")
        assert tensor.__dlpack_device__() == (CUDA, 1)
        assert_holds(tensor, X + 1)
    assert reverser()(X)[0].__dlpack_device__() == (CUDA, 0)


def test_many_threads_call_at_once():
    executable, shared, lent = adder(), on_gpu(X), DeviceArray(X)

    def work(start):
        stream = [None, 2, new_stream()][start % 3]
        total = np.full_like(X, start)
        for step in range(30):
            (total,) = executable(total, shared if step % 2 else lent, stream=stream)
        return np.asarray(total)

    with ThreadPoolExecutor(6) as pool:
        for start, total in enumerate(pool.map(work, range(12))):
            assert_holds(total, start + 30 * X)


def test_repeated_calls_reuse_memory(emulator):
    def calls():
        for x in (X, on_gpu(X), strided):
            assert_holds(adder()(x, X)[0], X + X)

    strided = DeviceArray(X.T.copy(), np.transpose)
    calls()
    before = emulator.allocations, emulator.module_loads
    for _ in range(30):
        calls()
    assert (emulator.allocations, emulator.module_loads) == before


def test_live_results_share_no_memory():
    results = [reverser()(X + i)[0] for i in range(40)]
    for i, result in enumerate(results):
        assert_holds(result, np.flip(X) + i)


def test_a_result_outlives_its_executable():
    b = NetBuilder()
    y = b.scale(b.create_input("float32", X.shape, "x"), 17)
    (result,) = cinn.compile(b.build(), [y], "cuda")(on_gpu(X))
    assert_holds(result, 17 * X)


def check_many_launches():
    b = NetBuilder()
    y = b.create_input("float32", X.shape, "x")
    for _ in range(8):
        y = b.scale(y, 1, 1)
    executable = cinn.compile(b.build(), [y], "cuda", ["BuildNonFusedGroupsPass"])
    assert len(executable.kernels) == 8
    results = [executable(on_gpu(X * i))[0] for i in range(14)]
    for i, result in enumerate(results):
        assert_holds(result, X * i + 8)
        assert_holds(executable(result)[0], X * i + 16)


def test_many_launches_follow_their_arguments():
    check_many_launches()


def test_many_launches_are_tried_as_one_graph(emulator):
    before = emulator.graph_launches
    check_many_launches()
    assert emulator.graph_launches > before


def test_a_callback_takes_and_gives_host_arrays(register):
    seen = []
    register(lambda x: seen.append(x) or np.flip(x))
    assert_holds(around_a_callback()(on_gpu(X), stream=new_stream())[0], 2 * np.flip(X + 1))
    assert type(seen[0]) is np.ndarray
    assert_holds(seen[0], X + 1)


def test_a_callback_may_call_the_gpu(register):
    register(lambda x: np.asarray(reverser()(DeviceArray(x))[0]))
    assert_holds(around_a_callback()(DeviceArray(X))[0], 2 * np.flip(X + 1))


def test_a_callbacks_exception_comes_back_and_the_input_is_let_go(register):
    register(lambda x: 1 // 0)
    x = DeviceArray(X)
    with pytest.raises(ZeroDivisionError):
        around_a_callback()(x)
    synchronize()
    assert_holds(reverser()(X)[0], np.flip(X))
    assert x.loans == 0


@pytest.mark.parametrize("make", [np.asarray, on_gpu, DeviceArray])
def test_build_and_get_output_gives_tensors_on_the_gpu_and_fills_the_scope(make):
    b = NetBuilder()
    x, y = (b.create_input("float32", X.shape, name) for name in "xy")
    total = b.add(x, y)
    program, target, scope = b.build(), cinn.DefaultNVGPUTarget(), Scope()
    (first,) = program.build_and_get_output(target, [x, y], [make(X), X + 1], [total], scope=scope)
    assert first.__dlpack_device__() == (CUDA, 0)
    assert_holds(first.numpy(target), 2 * X + 1)
    assert_holds(scope.get_tensor(total.id(), target), 2 * X + 1)
    (second,) = program.build_and_get_output(target, [y], [first], [total], scope=scope)
    assert_holds(second, 3 * X + 1)
