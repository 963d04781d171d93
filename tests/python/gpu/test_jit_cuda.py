"""A jitted function runs where its arrays are."""

import numpy as np
import pytest

import cinn
from cinn.framework import Tensor
from support import dlpack
from support.device_arrays import DeviceArray, assert_holds, exchanging, new_stream, on_gpu
from support.jitting import assert_same, counted, raises

pytestmark = pytest.mark.usefixtures("cuda")

X = np.arange(24, dtype="float32").reshape(4, 6)


def accumulate(x, y):
    x += y


def test_a_call_follows_its_arrays(llvm):
    f = counted(lambda x, tree: x * tree[0] + tree[1], dynamic={"x": {0: "n"}})
    for x in (on_gpu(X), DeviceArray(X), exchanging(None)(X)):
        result = f(x, [X[0], 0.5])
        assert type(result) is Tensor
        assert_holds(result, X * X[0] + 0.5)
        assert_same(f(X, [X[0], 0.5]), X * X[0] + 0.5)
    assert_holds(f(X[:1], [on_gpu(X[1]), 2.0]), X[:1] * X[1] + 2)
    assert_holds(f(DeviceArray(X, lambda x: x[:0]), [X[1], 2.0]), X[:0])
    assert len(f.traces) == 2


def test_a_target_overrides_the_arrays():
    f = counted(lambda x: -x, target="cuda")
    assert_holds(f(f(X)), X)
    assert len(f.traces) == 1
    assert "__global__" in f.compile(X).kernels[0].source


def test_the_cpu_as_a_target_refuses_a_device_array(llvm):
    with raises(ValueError, "expected an array on the CPU"):
        cinn.jit(lambda x: -x, target="cpu")(on_gpu(X))


def test_a_scalar_stays_on_the_gpu_and_a_number_comes_back():
    total, half = cinn.jit(lambda x, s: (x.sum(), s / 2))(on_gpu(X), 3.0)
    assert type(total) is Tensor
    assert_holds(total, X.sum())
    assert_same(half, 1.5)


def test_the_call_runs_on_the_stream_of_its_arrays():
    stream = new_stream()
    x = exchanging(stream)(X)
    cinn.jit(accumulate)(x, x)
    assert_same(x.whole(stream), X + X)
    assert x.streams == []


def test_changes_reach_arrays_on_the_gpu_and_on_the_host():
    f = cinn.jit(accumulate)
    tensor, host, strided = on_gpu(X[:, :3]), X[:, :3].copy(), DeviceArray(X, lambda x: x[:, ::2])
    f(tensor, host)
    f(host, tensor)
    f(strided, tensor)
    wanted = X.copy()
    wanted[:, ::2] += X[:, :3] * 2
    assert_same([np.asarray(tensor), host, strided.whole()], [X[:, :3] * 2, X[:, :3] * 3, wanted])
    with raises(ValueError, "read-only"):
        f(DeviceArray(X, flags=dlpack.READ_ONLY), 1.0)


def test_overlap_on_the_gpu_is_found():
    f = cinn.jit(accumulate)
    left = DeviceArray(X, lambda x: x[:, :3])
    with raises(ValueError, "shares memory"):
        f(left, dlpack.Producer(left.address, left.like, offset=8))
    f(left, dlpack.Producer(left.address, left.like, offset=12))
    assert_same(left.whole(), np.hstack([X[:, :3] + X[:, 3:], X[:, 3:]]))
