"""Which products go to cuBLAS, with what arguments, and on which streams."""

import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cinn
from support.compare import assert_close
from support.device_arrays import DeviceArray, Graph, assert_holds, new_stream, on_gpu
from support.dtypes import sample
from support.processes import EMULATE, output_of, skip_if_installed
from support.programs import build

pytestmark = pytest.mark.usefixtures("cuda")

# From NVIDIA's headers.
DATA_TYPES = {"float32": 0, "float64": 1, "float16": 2, "bfloat16": 14}
COMPUTE_32F, COMPUTE_64F, COMPUTE_32F_FAST_TF32 = 68, 70, 77
DISALLOW_REDUCED_PRECISION_REDUCTION = 16

M, K, N = 24, 20, 28
X = np.arange(M * K, dtype="float32").reshape(M, K) % 7
Y = np.arange(K * N, dtype="float32").reshape(K, N) % 5


def matmul(b, x, y):
    return b.matmul(x, y)


def compile_for(function, *arrays, shapes=None, features=()):
    target = cinn.DefaultNVGPUTarget()
    target.features = list(features)
    return cinn.compile(*build(function, *arrays, shapes=shapes), target)


@functools.cache
def multiplier():
    return compile_for(matmul, X, Y)


def steps_of(executable):
    """Each line of its schedules, with any launch as "kernel"."""
    lines = [line for kernel in executable.kernels for line in kernel.schedule.splitlines()]
    return [line.removeprefix("cuBLAS: ") if "cuBLAS" in line else "kernel" for line in lines]


PLAIN = "float32[24, 20] @ [20, 28]"
# A function, its reference, the shapes and the steps.
FORMS = {
    "plain": (matmul, np.matmul, [(M, K), (K, N)], [PLAIN]),
    "transposed": (
        lambda b, x, y: b.matmul(x, y, True, True),
        lambda x, y: x.T @ y.T,
        [(K, M), (N, K)],
        ["float32[24, 20] transposed @ [20, 28] transposed"],
    ),
    "transposed_result": (
        lambda b, x, y: b.transpose(b.matmul(x, y), [1, 0]),
        lambda x, y: (x @ y).T,
        [(M, K), (K, N)],
        ["float32[28, 20] transposed @ [20, 24] transposed"],
    ),
    "slice": (
        lambda b, x, y: b.matmul(b.slice(x, [0, 1], [1, 2], [1 + M, 2 + K]), y),
        lambda x, y: x[1 : 1 + M, 2 : 2 + K] @ y,
        [(M + 1, K + 5), (K, N)],
        [PLAIN],
    ),
    "batch": (matmul, np.matmul, [(2, 3, M, K), (2, 3, K, N)], [f"6 of {PLAIN}"]),
    "shared_rhs": (matmul, np.matmul, [(3, M, K), (K, N)], ["float32[72, 20] @ [20, 28]"]),
    "shared_lhs": (matmul, np.matmul, [(M, K), (3, K, N)], [f"3 of {PLAIN}"]),
    "shared_transposed": (
        lambda b, x, y: b.matmul(x, y, True),
        lambda x, y: x.swapaxes(1, 2) @ y,
        [(3, K, M), (K, N)],
        ["3 of float32[24, 20] transposed @ [20, 28]"],
    ),
    "heads": (
        lambda b, x, y: b.transpose(b.matmul(b.transpose(x, [1, 0, 2]), y), [1, 0, 2]),
        lambda x, y: (x.swapaxes(0, 1) @ y).swapaxes(0, 1),
        [(M, 3, K), (3, K, N)],
        [f"3 of {PLAIN}"],
    ),
    "two_batch_strides": (
        lambda b, x, y: b.matmul(b.transpose(x, [0, 2, 1, 3]), y),
        lambda x, y: x.swapaxes(1, 2) @ y,
        [(2, M, 3, K), (2, 3, K, N)],
        ["kernel", f"6 of {PLAIN}"],
    ),
    "reversed": (
        lambda b, x, y: b.matmul(b.reverse(x, [0]), b.reverse(y, [1])),
        lambda x, y: x[::-1] @ y[:, ::-1],
        [(M, K), (K, N)],
        ["kernel", "kernel", PLAIN],
    ),
    "epilogue": (
        lambda b, x, y, bias: b.relu(b.add(b.matmul(x, y), bias)),
        lambda x, y, bias: np.maximum(x @ y + bias, 0),
        [(M, K), (K, N), (N,)],
        [PLAIN, "kernel"],
    ),
    "pointwise_convolution": (
        lambda b, x, w: b.conv2d(x, w),
        lambda x, w: np.einsum("nchw,oc->nohw", x, w[..., 0, 0]),
        [(3, K, 4, 7), (M, K, 1, 1)],
        [f"3 of {PLAIN}"],
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_the_steps_and_the_values(name, rng):
    function, reference, shapes, steps = FORMS[name]
    arrays = [sample(rng, shape) for shape in shapes]
    executable = compile_for(function, *arrays)
    assert steps_of(executable) == steps
    want = reference(*[x.astype("float64") for x in arrays])
    # Arrays of the exact size, so that an overrun shows.
    out = DeviceArray(np.zeros(want.shape, "float32"))
    executable(*map(DeviceArray, arrays), out=[out])
    assert_close(out.whole(), want)


def test_an_epilogue_reads_a_product_that_is_an_output_too():
    def function(b, x, y):
        product = b.matmul(x, y)
        return [b.negative(product), product]

    executable = compile_for(function, X, Y)
    assert executable.explain().temporary_bytes == 0
    negated, product = executable(X, Y)
    assert_holds(product, X @ Y)
    assert_holds(negated, -(X @ Y))


@pytest.mark.parametrize("dtype", DATA_TYPES)
def test_the_arguments(dtype, emulator, rng):
    x, y = sample(rng, (K, M), dtype), sample(rng, (3, K, N), dtype)
    executable = compile_for(lambda b, x, y: b.matmul(x, y, True), x, y)
    emulator.take_products()
    launches = emulator.launches
    assert_close(np.asarray(executable(x, y)[0]), x.astype("float64").T @ y.astype("float64"))
    assert emulator.launches == launches
    (arguments,) = emulator.take_products()
    assert arguments.pop("workspace") != 0
    assert arguments == {
        "transa": 0,
        "transb": 1,
        "m": N,
        "n": M,
        "k": K,
        "lda": N,
        "ldb": M,
        "ldc": N,
        "stridea": K * N,
        "strideb": 0,
        "stridec": M * N,
        "batch": 3,
        "stream": 0,
        "device": 0,
        "atype": DATA_TYPES[dtype],
        "ctype": DATA_TYPES[dtype],
        "compute": COMPUTE_64F if dtype == "float64" else COMPUTE_32F,
        "math": DISALLOW_REDUCED_PRECISION_REDUCTION,
    }


def test_a_scaled_product_of_halves_is_rounded_once():
    x, y = np.full((M, K), 300, "float16"), np.full((K, N), 300, "float16")
    executable = compile_for(lambda b, x, y: b.matmul(x, y, alpha=2**-10), x, y)
    assert steps_of(executable) == ["float16[24, 20] @ [20, 28], to float32", "kernel"]
    assert_holds(executable(x, y)[0], np.full((M, N), 300 * 300 * K / 1024, "float16"))


def test_an_operand_is_converted_before_it_is_multiplied(rng):
    def function(b, x, y):
        return b.matmul(b.cast(x, "float32"), b.cast(b.cast(y, "float16"), "float32"))

    x, y = sample(rng, (M, K), "bfloat16"), sample(rng, (K, N))
    executable = compile_for(function, x, y)
    assert steps_of(executable) == ["kernel", "kernel", PLAIN]
    want = x.astype("float64") @ y.astype("float16").astype("float64")
    assert_close(np.asarray(executable(x, y)[0]), want)


def test_float32_keeps_its_bits_unless_the_target_allows_tf32():
    x, y = X + np.float32(2**-15), np.eye(K, dtype="float32")
    assert_holds(compile_for(matmul, x, y)(x, y)[0], x)
    executable = compile_for(matmul, x, y, features=["tf32"])
    assert steps_of(executable) == ["float32[24, 20] @ [20, 20], in TF32"]
    np.testing.assert_allclose(executable(x, y)[0], x, rtol=2**-10)


@pytest.mark.parametrize(
    ("dtype", "compute"),
    [("float32", COMPUTE_32F_FAST_TF32), ("float16", COMPUTE_32F), ("float64", COMPUTE_64F)],
)
def test_tf32_is_for_float32_alone(dtype, compute, emulator):
    x, y = X.astype(dtype), Y.astype(dtype)
    compile_for(matmul, x, y, features=["tf32"])(x, y)
    assert emulator.take_products()[-1]["compute"] == compute


@pytest.mark.parametrize("transposed", [False, True])
def test_one_compile_serves_every_size(transposed, rng):
    shapes = [["b", "m", "k"], ["b", "n", "k"] if transposed else ["b", "k", "n"]]
    executable = compile_for(lambda b, x, y: b.matmul(x, y, False, transposed), X, Y, shapes=shapes)
    assert "kernel" not in steps_of(executable)
    sizes = [(2, 3, 4, 5), (1, 1, 1, 1), (0, 3, 4, 5), (2, 0, 4, 5), (2, 3, 0, 5), (2, 3, 4, 0)]
    for b, m, k, n in sizes:
        x, y = (rng.integers(9, size=shape).astype("float32") for shape in [(b, m, k), (b, k, n)])
        assert_holds(executable(x, y.swapaxes(1, 2) if transposed else y)[0], x @ y)


def test_the_result_may_replace_an_operand():
    x, y = DeviceArray(X), Y[:, :K]
    compile_for(matmul, X, y)(x, y, out=[x])
    assert_holds(x.whole(), X @ y)


def test_a_product_waits_for_another_streams_result():
    identity = np.eye(N, dtype="float32")
    again = compile_for(matmul, X @ Y, identity)
    (first,) = multiplier()(on_gpu(X), on_gpu(Y), stream=new_stream())
    assert_holds(again(first, on_gpu(identity), stream=new_stream())[0], X @ Y)


def test_streams_share_a_handle_and_no_workspace(emulator):
    x, y, streams = on_gpu(X), on_gpu(Y), [new_stream(), new_stream()]
    multiplier()(x, y)
    emulator.take_products()
    handles = emulator.cublas_handles
    for stream in streams * 2:
        multiplier()(x, y, stream=stream)
    products = emulator.take_products()
    assert [product["stream"] for product in products] == streams * 2
    workspaces = [product["workspace"] for product in products]
    assert workspaces[:2] == workspaces[2:]
    assert workspaces[0] != workspaces[1]
    assert emulator.cublas_handles == handles


def test_each_device_has_its_own_handle(emulator):
    for gpu in (0, 1, 0):
        (got,) = multiplier()(DeviceArray(X, gpu=gpu), DeviceArray(Y, gpu=gpu))
        assert_holds(got, X @ Y)
        assert emulator.take_products()[-1]["device"] == gpu


def test_many_threads_multiply_at_once():
    executable = multiplier()

    def work(scale):
        stream = new_stream()
        for _ in range(20):
            assert_holds(executable(scale * X, Y, stream=stream)[0], scale * X @ Y)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(work, range(1, 4)))


def test_a_product_joins_a_graph_that_the_caller_captures():
    x, doubling = DeviceArray(X), DeviceArray(2 * np.eye(K, dtype="float32"))
    executable = compile_for(matmul, X, Y[:, :K])
    with Graph() as graph:
        executable(x, doubling, out=[x], stream=graph.stream)
    graph.launch(3)
    assert_holds(x.whole(graph.stream), 8 * X)


def test_the_products_of_a_graph_share_a_workspace_until_it_is_destroyed(emulator):
    x = on_gpu(X[:K])
    executable = compile_for(lambda b, x: b.matmul(b.matmul(x, x), x), X[:K])
    emulator.take_products()
    cinn.runtime.empty_cache()
    before = emulator.allocated_bytes
    with Graph() as graph:
        for _ in range(10):
            executable(x, stream=graph.stream)
    assert len({product["workspace"] for product in emulator.take_products()}) == 1
    cinn.runtime.empty_cache()
    assert 32 << 20 <= emulator.allocated_bytes - before < 33 << 20
    graph.destroy()
    cinn.runtime.empty_cache()
    assert emulator.allocated_bytes <= before


def test_the_emulator_sums_no_more_exactly_than_cublas(emulator):
    x = np.ones((M, K), "float32")
    x[:, 0] = 2**24  # From there on, float32 drops each 1 that is added.
    assert_holds(multiplier()(x, np.ones_like(Y))[0], np.full((M, N), 2**24, "float32"))


# Seven kernels on each side of a product, called with new arrays each time.
AROUND_A_PRODUCT = """
    b = cinn.frontend.NetBuilder()
    y = b.create_input("float32", [32, 32], "x")
    for step in range(15):
        y = b.matmul(y, y) if step == 7 else b.negative(y)
    executable = cinn.compile(b.build(), [y], "cuda", passes=["BuildNonFusedGroupsPass"])
    inputs = [np.arange(1024, dtype="float32").reshape(32, 32) % n for n in range(2, 16)]
    results = [executable(x)[0] for x in inputs[:4]]
"""
CHECK_THE_RESULTS = """
    results += [executable(x)[0] for x in inputs[4:]]
    for x, result in zip(inputs, results, strict=True):
        assert np.array_equal(result, -(x @ x))
"""
ANOTHER_THREAD = """
    import threading
    threading.Thread(target=threading.Event().wait, daemon=True).start()
"""


def test_a_product_in_our_own_graph_follows_its_arguments(request):
    output_of(
        "" if request.config.getoption("--gpu") else EMULATE, AROUND_A_PRODUCT, CHECK_THE_RESULTS
    )


@pytest.mark.parametrize("is_alone", [True, False])
def test_a_product_joins_our_own_graph_unless_a_thread_could_meet_its_capture(emulator, is_alone):
    count = "print(emulator.graph_launches, emulator.captures > 0, emulator.take_faults())"
    threads = "" if is_alone else ANOTHER_THREAD
    counts = output_of(EMULATE, threads, AROUND_A_PRODUCT, count, CHECK_THE_RESULTS)
    assert counts.split() == (["3", "True"] if is_alone else ["6", "False"])


SQUARER = """
    b = cinn.frontend.NetBuilder()
    x = b.create_input("float32", [32, 32], "x")
    y = b.matmul(x, x)
    squarer, ones = cinn.compile(b.build(), [y], "cuda"), np.ones((32, 32), "float32")
"""
WITHOUT_CUBLAS = "import support.emulator as emulation; emulation.Emulator(with_cublas=False)"


def test_without_cublas_a_product_compiles_and_does_not_run(emulator):
    skip_if_installed("cublas")
    script = """
        assert "libcublas" not in open("/proc/self/maps").read()
        import site; site.PREFIXES.clear()
        print_error(lambda: squarer(ones))
        assert np.asarray(doubler()(X)[0]).tolist() == [2, 4]
        emulation.load()
        assert np.asarray(squarer(ones)[0])[0, 0] == 32
    """
    message = output_of(WITHOUT_CUBLAS, SQUARER, script)
    assert "needs cuBLAS 13" in message
    assert 'pip install "cinn[cuda]"' in message


def test_the_pathfinder_is_asked_for_cublas_once_a_product_runs(emulator):
    script = """
        from cuda import pathfinder
        pathfinder.load_nvidia_dynamic_lib = lambda name: print(name) or emulation.load()
        doubler()(X)
        print("multiplying")
        for _ in range(2):
            assert np.asarray(squarer(ones)[0])[0, 0] == 32
    """
    assert output_of(WITHOUT_CUBLAS, SQUARER, script).split() == ["multiplying", "cublas"]


def test_the_first_product_of_a_process_may_be_captured(emulator):
    script = """
        from support.device_arrays import Graph, on_gpu
        x = on_gpu(ones)
        with Graph() as graph:
            squarer(x, stream=graph.stream)
        print(emulator.cublas_handles, emulator.take_faults())
    """
    assert output_of(EMULATE, SQUARER, script).split() == ["1"]


def test_no_memory_for_the_workspace_leaves_the_gpu_usable(emulator):
    script = """
        emulator.memory_limit = 1 << 20
        try:
            squarer(ones)
        except MemoryError as error:
            print(error)
        emulator.memory_limit = 1 << 30
        assert np.asarray(squarer(ones)[0])[0, 0] == 32
    """
    assert "out of memory" in output_of(EMULATE, SQUARER, script)
