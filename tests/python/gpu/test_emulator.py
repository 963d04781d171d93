"""The emulator gives a right kernel's values, and reports each kind of fault."""

import contextlib
import re
from ctypes import c_void_p

import numpy as np
import pytest

import cinn
from support.compare import assert_same
from support.driver import Driver, DriverError
from support.dtypes import any_bits, sample
from support.programs import build, modelled

X = np.arange(64, dtype="float32")
NON_BLOCKING, MAX_DYNAMIC_SHARED_BYTES = 1, 8
DYNAMIC = "extern __shared__ __align__(16) unsigned char held[]; float* s = (float*)held;"


@pytest.fixture
def driver(emulator):
    with contextlib.closing(Driver(emulator)) as driver:
        yield driver


@pytest.fixture
def fault(emulator):
    """Expects an error that matches, and that it would have failed the test if it were ignored."""

    @contextlib.contextmanager
    def fault(pattern):
        with pytest.raises(DriverError, match=pattern):
            yield
        assert re.search(pattern, emulator.take_faults())

    return fault


def kernel(driver, body, **options):
    source = f"""
struct alignas(16) Pack {{ float at[4]; }};
extern "C" __global__ void __launch_bounds__(64) test(const float* in, float* out) {{
  const int t = threadIdx.x;
  {body}
}}"""
    return driver.function(source, "test", **options)


def run(driver, body, x=X, blocks=1, shared=256):
    out = driver.allocate(x.nbytes)
    driver.launch(kernel(driver, body), blocks, 64, driver.upload(x), out, shared=shared)
    return driver.download(out, x.shape, x.dtype)


# name: (body, result)
RIGHT = {
    "static": ("__shared__ float s[64]; s[t] = in[t]; __syncthreads(); out[t] = s[63-t];", X[::-1]),
    "dynamic": (DYNAMIC + "s[t] = in[t]; __syncthreads(); out[t] = s[63 - t];", X[::-1]),
    "shuffles": (
        "double v = in[t]; for (int d = 1; d < 32; d *= 2) v += __shfl_xor_sync(~0u, v, d);"
        "out[t] = v;",
        X.reshape(2, 32).sum(1).repeat(32),
    ),
    "vectors": ("if (t < 16) ((Pack*)out)[t] = ((const Pack*)in)[t];", X),
    "fresh shared memory": (DYNAMIC + "out[t] = s[t];", X * np.nan),
    "fresh device memory": ("if (t > 0) out[t] = 0;", np.where(X > 0, 0, X * np.nan)),
}

# name: (body, message)
WRONG = {
    "no barrier before a read": (
        "__shared__ float s[64]; s[t] = in[t]; out[t] = s[63 - t];",
        "race: .* the shared array s",
    ),
    "no barrier before a write": (
        DYNAMIC + "s[t] = in[t]; __syncthreads(); out[t] = s[t / 2]; if (t == 0) s[20] = 0;",
        "race: .* dynamic shared memory",
    ),
    "no barrier in global memory": (
        "out[t] = in[t]; if (t == 40) out[t] = out[0];",
        "race: .* depends on the order",
    ),
    "load past the end": ("out[t] = in[t + 1];", "thread 63: overrun: a load .* 256 of .*ment 0"),
    "store before the start": ("out[t - 1] = 0;", "thread 0: overrun: a store .* -4 of .*ment 1"),
    "store to an input": ("const_cast<float*>(in)[t] = 0;", "read-only memory"),
    "static overrun": ("__shared__ float s[63]; float* p = s; p[t] = 0;", "overrun: .* array s"),
    "overrun of a row": ("__shared__ float s[2][32]; s[0][t] = 0;", "overrun of an array"),
    "dynamic overrun": (DYNAMIC + "s[t + 1] = 0;", "overrun: .* dynamic shared memory"),
    "local overrun": ("float a[4] = {}; out[t] = a[t % 5];", "overrun of an array"),
    "barrier for one warp": ("if (t < 32) __syncthreads();", "divergent barrier"),
    "two barriers": ("if (t % 2) __syncthreads();\nelse __syncthreads();", "divergent barrier"),
    "shuffle for some lanes": ("if (t < 9) __shfl_xor_sync(~0u, t, 1);", "divergent shuffle"),
    "misaligned load": ("if (t == 0) *(Pack*)out = *(const Pack*)(in + 1);", "misaligned"),
    "misaligned shared array": ("__shared__ float s[256]; ((Pack*)s)[t] = Pack{};", "misaligned"),
    "signed overflow": ("out[t] = t * 100000000;", "thread 22: signed overflow .* line 5"),
    "division by zero": ("out[t] = 7 / t;", "division by zero"),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_kernel(name, driver):
    body, want = RIGHT[name]
    assert_same(run(driver, body), want)


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_kernel(name, driver, fault):
    body, message = WRONG[name]
    with fault(message):
        run(driver, body)
    assert_same(run(driver, "out[t] = in[t];"), X)


def test_the_blocks_of_a_large_grid_take_their_warps_in_both_orders(driver):
    last = run(driver, "if (t % 32 == 0) out[blockIdx.x] = t;", blocks=64)
    assert sorted(last) == [0] * 32 + [32] * 32


@pytest.mark.parametrize(("ptx", "dtype"), [("f16", "float16"), ("bf16", "bfloat16")])
def test_conversions_round_as_numpy_does(ptx, dtype, driver, rng):
    body = f"""const int i = blockIdx.x * 64 + t; unsigned short h; float f;
  asm("cvt.rn.{ptx}.f32 %0, %1;" : "=h"(h) : "f"(in[i]));
  asm("cvt.f32.{ptx} %0, %1;" : "=f"(f) : "h"(h));
  out[i] = f;"""
    x = any_bits(rng, 64 * 1000, "float32")
    x.view("uint32")[::2] &= 0xFFFF8000 if ptx == "bf16" else 0xFFFFF000  # Many ties.
    with np.errstate(all="ignore"):
        assert_same(run(driver, body, x, blocks=1000), x.astype(dtype).astype("float32"))


GENERATED = {
    "row sums": (lambda b, x: b.reduce_sum(x, [1]), (300, 8192)),
    "transpose": (lambda b, x: b.transpose(x, [1, 0]), (70, 70)),
}

# name: (pattern, replacement, message)
EDITS = {
    "removed barrier": (r"__syncthreads\(\);", "", "race"),
    "global overrun": (r"\bout0\[", "out0[1 + ", "overrun: a store"),
    "shared overrun": (r"(__shared__ \w+ \w+\[\d+)", r"\1 / 4", "overrun"),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("name", GENERATED)
def test_a_fault_in_generated_source(name, edit, driver, fault, rng):
    function, shape = GENERATED[name]
    x = sample(rng, shape, "int32")
    (want,) = modelled(function, x)
    (generated,) = cinn.compile(*build(function, x), "cuda").kernels
    grid = map(int, re.match(r"(\d+) blocks of (\d+)", generated.schedule).groups())
    out = driver.allocate(want.nbytes)
    arguments = [*grid, out, driver.upload(x)]

    def result_of(source):
        driver.launch(driver.function(source, "phase0"), *arguments)
        return driver.download(out, want.shape, want.dtype)

    assert_same(result_of(generated.source), want)
    pattern, replacement, message = EDITS[edit]
    with fault(message):
        result_of(re.sub(pattern, replacement, generated.source, count=1))


def test_launches_beyond_the_limits(driver, fault):
    function = kernel(driver, "__shared__ float s[256]; s[t] = in[t]; out[t] = s[(int)in[t]];")
    arrays = driver.upload(X), driver.upload(X)
    with fault("1 to 64 threads"):
        driver.launch(function, 1, 96, *arrays)
    with fault("0 blocks"):
        driver.launch(function, 0, 64, *arrays)
    with fault(f"may have {47 * 1024} bytes"):
        driver.launch(function, 1, 64, *arrays, shared=48 * 1024)
    with fault(f"can have {226 * 1024} bytes"):
        driver.call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED_BYTES, 227 * 1024)
    driver.call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED_BYTES, 226 * 1024)
    driver.launch(function, 1, 64, *arrays, shared=226 * 1024)
    assert_same(driver.download(arrays[1], 64), X)


def test_code_for_another_architecture_is_refused(driver):
    with pytest.raises(DriverError, match="sm_90 cannot run sm_80"):
        kernel(driver, "", architecture="sm_80")


def test_functions_and_memory_belong_to_one_device(driver, fault):
    function, x = kernel(driver, "out[t] = in[t];"), driver.upload(X)
    driver.push(1)
    with fault("another context"):
        driver.launch(function, 1, 64, x, x)
    driver.launch(kernel(driver, "out[t] = in[t];"), 1, 64, x, x)
    with fault("another device"):
        driver.call("cuCtxSynchronize")
    driver.pop()


def test_a_kernel_takes_neither_host_memory_nor_freed_memory(driver, fault):
    function, x = kernel(driver, "out[t] = in[t];"), driver.upload(X)
    driver.launch(function, 1, 64, c_void_p(X.ctypes.data), x)
    with fault("not device memory"):
        driver.call("cuCtxSynchronize")
    driver.launch(function, 1, 64, x, x)
    driver.call("cuMemFree_v2", driver.allocations.pop())
    with fault("freed"):
        driver.call("cuCtxSynchronize")


def test_memory_is_limited(driver, emulator):
    emulator.memory_limit = 1 << 20
    with pytest.raises(DriverError, match="out of memory"):
        driver.allocate(2 << 20)


@pytest.mark.parametrize("waits", [False, True])
def test_a_stream_sees_only_the_work_that_it_waits_for(waits, driver, emulator):
    writer, reader = (driver.create("cuStreamCreate", NON_BLOCKING) for _ in range(2))
    x, ran = driver.upload(X), emulator.kernels_run
    driver.launch(kernel(driver, "out[t] = in[t] + 1;"), 1, 64, x, x, stream=writer)
    if waits:
        event = driver.create("cuEventCreate", 0)
        driver.call("cuEventRecord", event, writer)
        driver.call("cuStreamWaitEvent", reader, event, 0)
    assert_same(driver.download(x, 64, stream=reader), X + waits)
    assert emulator.kernels_run == ran + waits
    driver.call("cuStreamSynchronize", writer)
