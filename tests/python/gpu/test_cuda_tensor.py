"""`Tensor` on the host and on a GPU, and as a producer of DLPack."""

import copy
import pickle
import weakref

import numpy as np
import pytest

import cinn
from cinn.framework import Tensor
from support import dlpack
from support.device_arrays import assert_holds, new_stream, on_gpu, read, reverser
from support.dtypes import DTYPES, sample

pytestmark = pytest.mark.usefixtures("cuda")

X = np.arange(6, dtype="float32").reshape(2, 3)
HOST, GPU = (dlpack.CPU, 0), (dlpack.CUDA, 0)


def on_host(array):
    tensor = Tensor()
    tensor.from_numpy(array)
    return tensor


def taken(tensor, **options):
    return dlpack.Consumer(tensor.__dlpack__(**{"max_version": (1, 1)} | options))


def test_a_tensor_on_the_gpu_copies_in_and_out():
    tensor = on_gpu(X)
    assert (tensor.shape(), repr(tensor)) == ([2, 3], "Tensor(float32[2, 3], cuda:0)")
    tensor.numpy("cuda")[...] = 9
    np.asarray(tensor)[...] = 9
    assert_holds(tensor, X)
    assert_holds(np.asarray(tensor, "int8"), X.astype("int8"))
    with pytest.raises(ValueError, match="needs a copy"):
        tensor.__array__(copy=False)
    with pytest.raises(ValueError, match="expected 6 elements"):
        tensor.from_numpy(X[0])


def test_bfloat16_is_bits_for_numpy_and_itself_for_asarray():
    tensor = on_gpu(np.array([1, -2], "bfloat16"))
    assert_holds(tensor.numpy(), np.uint16([0x3F80, 0xC000]))
    tensor.from_numpy(np.uint16([0x4040, 0]))
    assert_holds(tensor, np.array([3, 0], "bfloat16"))


def test_a_tensor_stays_where_it_is_unless_a_target_moves_it():
    tensor = on_host(X)
    steps = [("cuda", GPU), (None, GPU), (cinn.DefaultNVGPUTarget(), GPU), ("cpu", HOST)]
    for i, (target, device) in enumerate([(None, HOST), *steps]):
        tensor.from_numpy(X.ravel() + i, target)
        assert tensor.__dlpack_device__() == device
        assert_holds(tensor, X + i)


def test_a_new_dtype_stays_on_the_gpu():
    tensor = on_gpu(np.float32([-1.9, 300]))
    tensor.set_type("int8")
    assert tensor.__dlpack_device__() == GPU
    assert_holds(tensor, np.int8([-1, 127]))


@pytest.mark.parametrize("make", [on_host, on_gpu])
def test_a_tensor_is_pickled_and_copied(make):
    tensor = make(X)
    copies = [pickle.loads(pickle.dumps(tensor)), copy.deepcopy(tensor)]
    tensor.from_numpy(X + 1)
    for other in copies:
        assert other.__dlpack_device__() == tensor.__dlpack_device__()
        assert_holds(other, X)
    assert repr(copy.deepcopy(Tensor())) == "Tensor()"


def test_a_tensor_on_the_host_is_read_and_written_by_the_gpu():
    out = on_host(X)
    assert reverser()(on_host(X), out=[out])[0] is out
    assert out.__dlpack_device__() == HOST
    assert_holds(out, np.flip(X))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("max_version", [None, (0, 8), (1, 0), (2, 0)])
def test_a_capsule_describes_the_tensor(dtype, max_version, rng):
    x = sample(rng, (2, 3, 4), dtype)
    got = taken(on_gpu(x), max_version=max_version)
    assert (got.dtype, got.shape, got.strides, got.device) == (x.dtype, x.shape, (12, 4, 1), GPU)
    if max_version in (None, (0, 8)):
        assert isinstance(got.managed, dlpack.Legacy)
    else:
        assert (got.managed.version[0], got.managed.flags) == (1, 0)
    assert_holds(read(got.address, x), x)
    got.release()


@pytest.mark.parametrize("make", [on_host, on_gpu])
@pytest.mark.parametrize("shape", [(), (0, 3)])
def test_a_tensor_without_axes_or_elements_is_exported(make, shape):
    x = np.ones(shape, "int16")
    got = taken(make(x))
    assert (got.shape, got.address == 0) == (shape, x.size == 0)
    got.release()


@pytest.mark.parametrize("consumer", [None, 1, 2, "another", "the same"])
@pytest.mark.parametrize("copied", [None, True])
def test_the_consumers_stream_waits_for_the_result(consumer, copied):
    producer = new_stream()
    stream = {"another": new_stream(), "the same": producer}.get(consumer, consumer)
    x = np.random.default_rng(producer).random((2, 3), "float32")  # Unlike any stale memory.
    (y,) = reverser()(on_gpu(x), stream=producer)
    got = taken(y, stream=stream, copy=copied)
    assert_holds(read(got.address, x, stream), np.flip(x))
    got.release()


def test_minus_one_makes_no_stream_wait(emulator):
    stream = new_stream()
    (y,) = reverser()(on_gpu(X), stream=stream)
    before = emulator.stream_waits, emulator.synchronizations
    got = taken(y, stream=-1)
    assert (emulator.stream_waits, emulator.synchronizations) == before
    assert_holds(read(got.address, X, stream), np.flip(X))
    got.release()


def test_memory_is_shared_unless_a_copy_is_asked_for():
    tensor = on_gpu(X)
    views = [taken(tensor), taken(tensor, copy=False, dl_device=GPU)]
    own = taken(tensor, copy=True)
    assert own.managed.flags == dlpack.IS_COPY
    tensor.from_numpy(X + 1)
    for got, wanted in zip([*views, own], [X + 1, X + 1, X], strict=True):
        assert_holds(read(got.address, X), wanted)
        got.release()


def test_the_host_gets_a_copy_of_a_tensor_on_the_gpu():
    got = taken(on_gpu(X), dl_device=HOST)
    assert (got.device, got.managed.flags) == (HOST, dlpack.IS_COPY)
    assert_holds(np.from_dlpack(dlpack.Producer(got.address, X, HOST)), X)
    got.release()


def test_numpy_shares_the_memory_of_a_tensor_on_the_host():
    tensor = on_host(X)
    views = [np.from_dlpack(tensor), np.asarray(tensor)]
    tensor.from_numpy(X + 1)
    del tensor
    for view in views:
        assert_holds(view, X + 1)


@pytest.mark.parametrize("library", ["torch", "jax.numpy"])
def test_other_libraries_take_bfloat16_from_the_host(library):
    x = X.astype("bfloat16")
    assert pytest.importorskip(library).from_dlpack(on_host(x)).tolist() == X.tolist()


@pytest.mark.parametrize("max_version", [None, (1, 0)])
@pytest.mark.parametrize("is_taken", [True, False])
def test_a_capsule_keeps_the_memory_until_it_is_released(max_version, is_taken):
    array = X.copy()
    capsule = Tensor._wrap(array).__dlpack__(max_version=max_version)
    memory = weakref.ref(array)
    del array
    consumer = dlpack.Consumer(capsule) if is_taken else None
    assert memory() is not None
    del capsule
    if consumer:
        assert memory() is not None
        consumer.release()
    assert memory() is None


def test_a_later_call_does_not_take_memory_that_a_consumer_holds():
    got = taken(reverser()(X)[0])
    for i in range(40):
        reverser()(X + i + 1)
    assert_holds(read(got.address, X), np.flip(X))
    got.release()


@pytest.mark.parametrize(
    ("make", "options", "kind", "words"),
    [
        (on_gpu, {"stream": 0}, ValueError, "1 for the legacy default stream"),
        (on_gpu, {"stream": -2}, ValueError, "got -2"),
        (on_gpu, {"stream": 2**64}, ValueError, "expected a handle"),
        (on_gpu, {"stream": "1"}, TypeError, "an integer or None"),
        (on_host, {"stream": 1}, ValueError, "None on the host"),
        (on_gpu, {"dl_device": HOST, "copy": False}, BufferError, "needs a copy"),
        (on_gpu, {"dl_device": (dlpack.CUDA, 1)}, BufferError, "cannot move"),
        (on_host, {"dl_device": GPU}, BufferError, "cannot move"),
        (on_gpu, {"dl_device": "cpu"}, TypeError, "two integers"),
        (on_gpu, {"max_version": 1}, TypeError, "two integers"),
        (lambda x: Tensor(), {}, ValueError, "empty"),
    ],
)
def test_an_export_that_cannot_be_made_is_refused(make, options, kind, words):
    with pytest.raises(kind, match=words) as raised:
        make(X).__dlpack__(**options)
    assert isinstance(raised.value, cinn.Error)
