"""ONNX's random ops, whose values the onnx package's own tests cannot judge."""

import numpy as np
import pytest
from scipy import stats

from support.compare import assert_same
from support.onnx_models import session_of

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
