"""Another library on the same GPUs, with its own memory and streams. It calls the driver itself."""

import contextlib
import ctypes
import functools
from ctypes import byref, c_size_t, c_uint64, c_void_p

import numpy as np

import cinn
from cinn.framework import Tensor
from cinn.frontend import NetBuilder
from support.dlpack import CUDA, Producer, exchange_api

NON_BLOCKING = 1


@functools.cache
def _driver():
    driver = ctypes.CDLL("libcuda.so.1")
    assert driver.cuInit(0) == 0
    return driver


def call(name, *arguments):
    assert getattr(_driver(), name)(*arguments) == 0, name


@contextlib.contextmanager
def current(device):
    context = c_void_p()
    call("cuDevicePrimaryCtxRetain", byref(context), device)
    call("cuCtxPushCurrent_v2", context)
    try:
        yield
    finally:
        call("cuCtxPopCurrent_v2", byref(context))


def new_stream(device=0, flags=NON_BLOCKING):
    """By default it has no order with the legacy default stream."""
    stream = c_void_p()
    with current(device):
        call("cuStreamCreate", byref(stream), flags)
    return stream.value


def synchronize(stream=None, device=0):
    with current(device):
        call("cuStreamSynchronize", c_void_p(stream))


def read(address, like, stream=None, device=0):
    """What `stream` sees at `address`, as an array of the dtype and shape of `like`."""
    copy = np.empty(like.shape, like.dtype)
    with current(device):
        memory = c_void_p(copy.ctypes.data), c_uint64(address), c_size_t(copy.nbytes)
        call("cuMemcpyDtoHAsync_v2", *memory, c_void_p(stream))
    synchronize(stream, device)
    return copy


class Graph:
    """Captures what `stream` is given within `with`, in the mode that forbids the most."""

    def __init__(self, stream=None):
        self.stream = stream or new_stream()
        self._runnable = c_void_p()

    def __enter__(self):
        with current(0):
            call("cuStreamBeginCapture_v2", c_void_p(self.stream), 0)
        return self

    def __exit__(self, *exception):
        graph = c_void_p()
        with current(0):
            call("cuStreamEndCapture", c_void_p(self.stream), byref(graph))
            call("cuGraphInstantiateWithFlags", byref(self._runnable), graph, c_uint64(0))
            call("cuGraphDestroy", graph)

    def launch(self, times=1):
        with current(0):
            for _ in range(times):
                call("cuGraphLaunch", self._runnable, c_void_p(self.stream))

    def destroy(self):
        with current(0):
            call("cuGraphExecDestroy", self._runnable)


class DeviceArray(Producer):
    """A copy of the contiguous array `whole` on a GPU, of which DLPack shows `view(whole)`."""

    def __init__(self, whole, view=np.asarray, gpu=0, flags=0):
        start = c_uint64()
        with current(gpu):
            call("cuMemAlloc_v2", byref(start), c_size_t(whole.nbytes))
            memory = start, c_void_p(whole.ctypes.data), c_size_t(whole.nbytes)
            call("cuMemcpyHtoDAsync_v2", *memory, None)
        synchronize(device=gpu)
        like = view(whole)
        super().__init__(
            start.value, like, (CUDA, gpu), like.ctypes.data - whole.ctypes.data, flags
        )
        self._whole = whole

    def copy_from(self, address, stream):
        """Queues a copy, of which cinn knows nothing."""
        with current(self.device[1]):
            memory = c_uint64(self.address), c_uint64(address), c_size_t(self._whole.nbytes)
            call("cuMemcpyDtoDAsync_v2", *memory, c_void_p(stream))

    def whole(self, stream=None):
        return read(self.address, self._whole, stream, self.device[1])


def exchanging(stream, newer_major=None, **attributes):
    """A class of DeviceArrays with DLPack's C functions, which name `stream` as the current one."""
    return type("Exchanging", (DeviceArray,), exchange_api(stream, newer_major) | attributes)


def on_gpu(array):
    tensor = Tensor()
    tensor.from_numpy(array, "cuda")
    return tensor


@functools.cache
def reverser(dtype="float32", rank=2):
    """Reverses every axis of an array of any size."""
    b = NetBuilder()
    y = b.reverse(b.create_input(dtype, [f"d{i}" for i in range(rank)], "x"), range(rank))
    return cinn.compile(b.build(), [y], "cuda")


@functools.cache
def adder():
    """Adds two float32 matrices of any size."""
    b = NetBuilder()
    total = b.add(*(b.create_input("float32", ["rows", "columns"], name) for name in "xy"))
    return cinn.compile(b.build(), [total], "cuda")


@functools.cache
def gatherer():
    """Takes three rows of a float32 matrix of five rows and seven columns."""
    b = NetBuilder()
    y = b.gather(b.create_input("float32", [5, 7], "x"), b.create_input("int64", [3], "i"))
    return cinn.compile(b.build(), [y], "cuda")


def assert_holds(got, wanted):
    np.testing.assert_array_equal(np.asarray(got), wanted, strict=True)
