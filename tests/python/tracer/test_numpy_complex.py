"""Complex numbers give NumPy's results, or are refused."""

import ast
import itertools
import pickle

import numpy as np
import pytest

import cinn
from cinn._trace import regions
from cinn._trace.functions import complex_arithmetic
from cinn._trace.primitives import emit_all
from support import numpy_cases, programs
from support.jitting import counted
from support.numpy_cases import cases, parameters
from support.numpy_code import assert_nearly, assert_trees, check, function_of, plainly
from support.numpy_outcomes import is_refusal, outcome

DTYPES = ["complex64", "complex128"]


def arguments(rng):
    """The usual letters, with each float made complex. A float16 becomes a complex64."""
    real, imag = numpy_cases.arguments(rng), numpy_cases.arguments(rng)
    made = {k: x + 1j * imag[k] for k, x in real.items() if np.asarray(x).dtype.kind == "f"}
    return real | made | {"z": np.array(made["z"])}


def assert_near(got, want):
    """Each part may have the rounding error of the larger."""
    if want.dtype.kind == "c":
        assert got.dtype == want.dtype
        got, want = (np.stack([z.real, z.imag]) for z in (got, want))
    assert_nearly(got, want)


def assert_near_in_float32(got, want):
    """For a wide result that may have been computed from complex64."""
    assert got.dtype == want.dtype
    narrow = {"d": "float32", "D": "complex64"}.get(want.dtype.char, want.dtype)
    assert_near(got.astype(narrow), want.astype(narrow))


def sample(rng, shape, dtype="complex128"):
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)).astype(dtype)


@pytest.mark.parametrize("source", cases("complex"))
def test_function(source, rng, target):
    names, given = parameters(source), arguments(rng)
    check(function_of(source, names), *map(given.get, names), compare=assert_near)


def expressions():
    """Each on its own, so that one refusal hides no other result."""
    for source in cases("exact") + cases("near"):
        *statements, result = source.split("; ")
        tree = ast.parse(result, mode="eval").body
        for item in tree.elts if isinstance(tree, ast.Tuple) else [tree]:
            yield "; ".join([*statements, ast.unparse(item)])


@pytest.mark.sampled(150)
@pytest.mark.parametrize("source", list(expressions()))
def test_any_function_gives_numpys_result_or_refuses(source, rng):
    names = parameters(source)
    function, given = function_of(source, names), [*map(arguments(rng).get, names)]

    def with_arguments(*values):
        return function(*values), values

    got, want = (outcome(f, *given) for f in (cinn.jit(with_arguments), with_arguments))
    if isinstance(want, Exception):
        assert isinstance(got, Exception)
    elif not is_refusal(got):
        assert_trees(got, want, assert_near_in_float32)


def edges(dtype):
    limits = np.finfo(dtype)
    overflow = np.log(limits.max) + 0.2
    sizes = [0, limits.smallest_subnormal, 1e-20, 1e-5, 0.5, 1, 2, 30, overflow, 1e20, limits.max]
    values = [*sizes, np.inf, *(-np.array([*sizes, np.inf], "float64")), np.nan]
    return np.array([complex(*pair) for pair in itertools.product(values, repeat=2)], dtype)


def assert_elements(got, want, operands):
    """Finite parts are within a few roundings of the larger one, and all else is equal."""
    assert got.dtype == want.dtype
    if want.dtype == bool:
        np.testing.assert_array_equal(got, want)
        return
    ours, numpys = (np.stack([z.real, z.imag]) for z in (got, want))
    limits = np.finfo(want.dtype)
    room = 8 * (
        limits.eps * np.nan_to_num(abs(numpys), posinf=0).max(0) + limits.smallest_subnormal
    )
    fits = (ours == numpys) | (np.isnan(ours) & np.isnan(numpys))
    fits |= plainly(lambda: abs(ours - numpys) <= room)
    # C leaves signs open beside a NaN.
    is_open = np.isnan(numpys).any(0) | np.any([np.isnan(z) for z in operands], 0)
    fits &= (np.signbit(ours) == np.signbit(numpys)) | (numpys != 0) | ~np.isfinite(operands[0])
    wrong = ~(fits | (is_open & (abs(ours) == abs(numpys)))).all(0)
    assert not wrong.any(), np.stack([*operands, got, want], 1)[wrong][:12]


UNARY = [name for name in complex_arithmetic.UFUNCS if getattr(np, name).nin == 1]
BINARY = [name for name in complex_arithmetic.UFUNCS if name not in UNARY and "power" not in name]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", UNARY)
def test_function_of_one_number(name, dtype, rng):
    ufunc = getattr(np, name)
    z = np.concatenate([edges(dtype), sample(rng, 200, dtype)])
    if name == "log1p":  # NumPy's is the logarithm of a rounded sum, so near 0 it has few digits.
        z = z[~(abs(z + 1) < 2)]
    assert_elements(cinn.jit(lambda z: ufunc(z))(z), plainly(ufunc, z), [z])


@pytest.mark.parametrize("dtype", DTYPES)
def test_functions_of_two_numbers(dtype, rng):
    def function(z, w):
        return [getattr(np, name)(z, w) for name in BINARY]

    z, w = rng.choice(edges(dtype), (2, 20_000))
    for got, want in zip(cinn.jit(function)(z, w), plainly(function, z, w), strict=True):
        assert_elements(got, want, [z, w])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("bound", [2, 0.3, 1e30])
def test_a_size_compares_with_a_constant_as_its_value_does(bound, dtype, rng):
    def compare(size):
        return size < bound, size <= bound, size > bound, size >= bound

    z = np.concatenate([edges(dtype), bound * np.exp(1j * rng.random(999))], dtype=dtype)
    sizes = cinn.jit(lambda z: abs(z))(z)
    np.testing.assert_array_equal(cinn.jit(lambda z: compare(abs(z)))(z), compare(sizes))


def test_whole_powers_of_small_integers_are_exact():
    z, n = np.array([[1 + 1j], [2 - 1j], [0j]]), np.arange(-2, 20)
    check(lambda z, n: (z**n, z**7), z, n, compare=np.testing.assert_array_equal)


def test_a_complex_argument_is_a_run_time_value(rng):
    scale, z = counted(lambda z, w: z * w), sample(rng, 3, "complex64")
    for w in (2j, 1 - 1j):
        assert_near(scale(z, w), z * w)
    assert len(scale.traces) == 1


def test_parts_of_an_argument_are_returned_as_views(rng):
    z = sample(rng, (3, 4))
    real, imag = cinn.jit(lambda z: (z.real[1:], z.T.imag))(z)
    z *= 2j
    np.testing.assert_array_equal(real, z.real[1:])
    np.testing.assert_array_equal(imag, z.T.imag)


def test_arguments_with_strides_and_dynamic_lengths(rng):
    def function(z, w):
        z[1:] *= w[:-1].conj()
        return z.sum(), z.cumprod()

    jitted = cinn.jit(function, dynamic={"z": {0: "n"}, "w": {0: "n"}})
    for length in (5, 1, 40):
        ours = sample(rng, (length, 3))
        numpys = ours.copy()
        for got, want in zip(
            *(f(z[:, 0], z[::-1, 2]) for f, z in ((jitted, ours), (function, numpys))), strict=True
        ):
            assert_near(got, want)
        assert_near(ours, numpys)


def test_loops_and_branches_carry_complex_numbers(rng, target):
    def traced(z, w):
        def step(i, carried):
            z, total = carried
            a, b = regions.picked(z, i), regions.picked(z, i + 4) * w
            turned = regions.updated(regions.updated(z, [i], a + b), [i + 4], a - b)
            return regions.cond(a.real > 0, lambda: [turned, total + a], lambda: [z, total * w])

        return regions.for_loop(4, step, [z, w * 0])

    z, w = sample(rng, 8), np.array(0.5 - 1j)
    got = cinn.jit(traced, target=programs.target)(z, w)
    total = w * 0
    for i in range(4):
        a, b = z[i], z[i + 4] * w
        z[i], z[i + 4], total = (
            (a + b, a - b, total + a) if a.real > 0 else (a, z[i + 4], total * w)
        )
    assert_trees(got, [z, np.array(total)], assert_near)


def test_a_host_step_takes_and_gives_complex_numbers(rng):
    cinn.register_packed_func("test_complex_transform")(lambda z, x: [np.fft.fft(z), x.sum() * 1j])

    def function(z):
        results = [(z.shape, "complex128"), ((), "complex128")]
        a, b = emit_all(
            "call_packed", z * 2, z.view(float), function="test_complex_transform", results=results
        )
        return a, a + b

    z = sample(rng, 6)
    want = np.fft.fft(z * 2)
    assert_trees(cinn.jit(function)(z), (want, want + z.view(float).sum() * 1j), assert_near)


def test_an_executable_is_saved_with_its_complex_arguments(rng):
    table, z = sample(rng, (3, 3)), sample(rng, 3)
    loaded = pickle.loads(pickle.dumps(cinn.jit(lambda z: table @ z).compile(z)))
    assert_near(loaded(z)[0], table @ z)
    with pytest.raises(TypeError, match="must be complex128"):
        loaded(z.real)


@pytest.mark.parametrize("function", [np.sort, np.max, np.argmin, np.median])
def test_what_needs_an_order_is_refused(function, rng):
    assert is_refusal(outcome(cinn.jit(lambda z: function(z)), sample(rng, 4)))


def test_a_write_through_a_view_as_floats_is_refused(rng):
    assert is_refusal(outcome(cinn.jit(lambda z: z.view(float).fill(0)), sample(rng, 4)))
