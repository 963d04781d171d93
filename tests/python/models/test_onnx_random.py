"""ONNX's random ops, whose values the onnx package's own tests cannot judge."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import cinn
from support.compare import assert_same
from support.onnx_models import parsed, session_of

COUNT = 20_000
LEAST_P_VALUE = 1e-6
# ONNX's name and code of each dtype.
FLOATS = {"float16": ("float16", 10), "float32": ("float", 1), "float64": ("double", 11)}
LAWS = [
    ("RandomUniform", "", stats.uniform()),
    ("RandomUniform", ", low = -3.0, high = 5.0", stats.uniform(-3, 8)),
    ("RandomNormal", "", stats.norm()),
    ("RandomNormal", ", mean = 7.0, scale = 0.5", stats.norm(7, 0.5)),
]
DRAWS = ["RandomUniformLike", "RandomNormalLike", "Bernoulli"]
NOISE = """
    <domain: "local", opset_import: ["": 21]>
    Noise (a) => (b) { b = RandomUniformLike<seed = 2.0>(a) }"""


def function_of(nodes, given="float", made="float"):
    """From `x`, of any length, to `y`."""
    session = session_of(f"g ({given}[n] x) => ({made}[n] y) {{ {nodes} }}")
    return lambda x: session.run(None, {"x": x})[0]


def assert_follows(got, law, dtype):
    assert (got.dtype, got.shape) == (dtype, (COUNT,))
    assert stats.kstest(got.astype("float64"), law.cdf).pvalue > LEAST_P_VALUE


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("op", "attributes", "law"), LAWS)
def test_the_distribution(op, attributes, law, dtype):
    name, code = FLOATS[dtype]
    own_shape = f"y = {op}<seed = 1.0, shape = [{COUNT}], dtype = {code}{attributes}>()"
    session = session_of(f"g () => ({name}[{COUNT}] y) {{ {own_shape} }}")
    assert_follows(session.run(None, {})[0], law, dtype)
    like = function_of(f"y = {op}Like<seed = 2.0{attributes}>(x)", name, name)
    assert_follows(like(np.zeros(COUNT, dtype)), law, dtype)
    other = function_of(f"y = {op}Like<seed = 3.0, dtype = {code}{attributes}>(x)", "int32", name)
    assert_follows(other(np.zeros(COUNT, "int32")), law, dtype)


@pytest.mark.parametrize("dtype", FLOATS)
def test_bernoulli_gives_one_with_each_probability(dtype):
    name, _ = FLOATS[dtype]
    chances = np.array([0, 0.001, 0.25, 0.5, 0.9, 1], dtype)
    x = np.repeat(chances, COUNT)
    got = function_of("y = Bernoulli<seed = 1.0>(x)", name, name)(x)
    as_bool = function_of("y = Bernoulli<seed = 1.0, dtype = 9>(x)", name, "bool")(x)
    assert as_bool.dtype == bool
    assert_same(got, as_bool.astype(dtype))
    for chance, coins in zip(chances, as_bool.reshape(-1, COUNT), strict=True):
        assert stats.binomtest(coins.sum(), COUNT, float(chance)).pvalue > LEAST_P_VALUE


@pytest.mark.parametrize("op", DRAWS)
def test_each_seed_has_its_own_numbers_in_every_session(op):
    x = np.full(256, 0.5, "float32")
    draws = [
        [function_of(f"y = {op}<seed = {seed}>(x)")(x).tobytes() for seed in (0.0, 0.5, 1.0, -1.0)]
        for _ in range(2)
    ]
    assert draws[0] == draws[1]
    assert len(set(draws[0])) == 4


@pytest.mark.parametrize("op", DRAWS)
def test_without_a_seed_each_call_and_each_node_draws_anew(op):
    x = np.full(256, 0.5, "float32")
    draw = function_of(f"y = {op}(x)")
    assert not np.array_equal(draw(x), draw(x))
    assert function_of(f"a = {op}(x) b = {op}(x) y = Sub(a, b)")(x).any()


@pytest.mark.parametrize("op", DRAWS)
def test_a_seed_draws_anew_in_each_run_and_repeats_in_a_new_session(op):
    x = np.full(256, 0.5, "float32")
    first, second = (function_of(f"y = {op}<seed = 5.0>(x)") for _ in range(2))
    runs = [first(x).tobytes() for _ in range(4)]
    assert len(set(runs)) == 4
    assert [second(x).tobytes() for _ in range(4)] == runs


@pytest.mark.parametrize("op", DRAWS)
def test_runs_and_nodes_with_one_seed_are_independent(op):
    draw = f"{op}<seed = 1.0>(x)"
    session = session_of(f"g (float[n] x) => (float[n] a, float[n] b) {{ a = {draw} b = {draw} }}")
    feed = {"x": np.full(COUNT, 0.5, "float32")}
    draws = [y for _ in range(3) for y in session.run(None, feed)]
    draws.append(np.roll(draws[0], 1))
    assert abs(np.corrcoef(draws) - np.eye(7)).max() < 5 / COUNT**0.5


def test_versions_and_threads_share_one_sequence():
    text = "g (float[] x) => (float[] y) { y = local.Noise(x) }" + NOISE
    feeds = [{"x": np.zeros(shape, "float32")} for shape in [(16,), (4, 4), (2, 2, 4)] * 8]

    def draws_by(mapper):
        session = session_of(text)
        return set(mapper(lambda feed: session.run(None, feed)[0].tobytes(), feeds))

    with ThreadPoolExecutor(4) as pool:
        assert draws_by(pool.map) == (in_turn := draws_by(map))
    assert len(in_turn) == len(feeds)


@pytest.mark.parametrize("seed", ["", ", seed = 1.0"])
def test_a_draw_that_decides_a_shape_is_the_one_that_the_results_show(seed):
    session = session_of(f"""
        g () => (int64[1] n, float[] y) {{
            drawn = RandomUniform<shape = [1], high = 4.0{seed}>()
            n = Cast<to = 7>(drawn)
            y = ConstantOfShape(n)
        }}""")
    runs = [session.run(None, {}) for _ in range(60)]
    assert all(y.shape == tuple(n) for n, y in runs)
    assert len({y.shape for _, y in runs}) > 1


def test_the_global_seed_repeats_draws_without_a_seed_and_those_of_an_executable():
    feed = {"x": np.zeros(16, "float32")}
    text = "g (float[n] x) => (float[n] y) {{ y = RandomNormalLike{}(x) }}"
    session = session_of(text.format(""))
    executable = session_of(text.format("<seed = 1.0>")).compile(feed)
    runs = []
    try:
        for _ in range(2):
            cinn.runtime.seed(7)
            results = [session.run(None, feed), executable(feed), executable(feed)]
            runs.append([y.tobytes() for (y,) in results])
    finally:
        cinn.runtime.clear_seed()
    assert runs[0] == runs[1]
    assert len(set(runs[0])) == 3


def test_a_uniform_draw_stays_below_its_limit_in_float16():
    draw = function_of("y = RandomUniformLike<seed = 1.0>(x)", "float16", "float16")
    assert 0.999 < draw(np.zeros(100_000, "float16")).max() < 1


def test_the_gpu_draws_the_numbers_of_the_cpu(cuda, llvm):
    model = parsed("g (float[n] x) => (float[n] y) { y = RandomUniformLike<seed = 1.0>(x) }")
    feed = {"x": np.zeros(100, "float32")}
    names = "CUDAExecutionProvider", "CPUExecutionProvider"
    sessions = [cinn.onnx.InferenceSession(model, providers=[name]) for name in names]
    for _ in range(2):
        assert_same(*(session.run(None, feed)[0] for session in sessions))
