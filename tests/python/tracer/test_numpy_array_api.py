"""Every function of the array API standard (2024.12)."""

import numpy as np
import pytest

import cinn
from support.compare import assert_same
from support.numpy_cases import arguments, parameters
from support.numpy_code import assert_nearly, check, function_of

# The arguments, and the functions that are called with them.
CALLS = {
    "x": "abs acos acosh asin asinh atan atanh ceil conj cos cosh exp expm1 floor imag isfinite "
    "isinf isnan log log1p log2 log10 negative positive real reciprocal round sign signbit sin "
    "sinh square sqrt tan tanh trunc ones_like zeros_like tril triu asarray from_dlpack flip "
    "matrix_transpose unstack argmax argmin count_nonzero argsort sort max mean min prod std sum "
    "var all any diff linalg.matrix_norm linalg.matrix_transpose linalg.vector_norm linalg.trace "
    "linalg.diagonal nonzero unique_all unique_counts unique_inverse unique_values",
    "x, y": "add atan2 copysign divide equal floor_divide greater greater_equal hypot less "
    "less_equal logaddexp maximum minimum multiply nextafter not_equal pow remainder subtract "
    "vecdot tensordot broadcast_arrays result_type linalg.vecdot linalg.tensordot",
    "i, u % 8": "bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor",
    "m, x > 0": "logical_and logical_or logical_xor",
    "m": "logical_not bitwise_invert",
    "x, axis=1, include_initial=True": "cumulative_sum cumulative_prod",
    "(2, 3), dtype=xp.int8, device=x.device": "ones zeros",
    "x, v": "matmul linalg.matmul",
    "c, v": "meshgrid linalg.outer",
    "[x, y], axis=1": "concat stack",
    "x, j, axis=1": "take_along_axis",
    "x, k, axis=0": "take",
    "x, 2, axis=0": "repeat roll",
    "x[None], axis=0": "expand_dims squeeze",
    "x, (1, 0)": "permute_dims tile",
    "x, (1, 4, 5)": "reshape broadcast_to",
    "x, 0, 1": "moveaxis clip",
    "x, xp.float64": "astype can_cast",
    "m, x, 1.0": "where",
    "xp.sort(v), x, side='right'": "searchsorted",
    "1, 9, 3, device=x.device": "arange linspace",
    "3, 4, k=x.ndim": "eye",
    "x.shape, 2.5": "full",
    "x, 2.5": "full_like",
    "x.dtype, 'real floating'": "isdtype",
    "q": "linalg.det linalg.inv linalg.slogdet",
    "q @ q.mT, upper=True": "linalg.cholesky",
    "q, q.mT": "linalg.cross linalg.solve",
    "q, 3": "linalg.matrix_power",
}
SOURCES = [f"xp.{name}({given})" for given, names in CALLS.items() for name in names.split()]
SOURCES += [
    "xp.empty((2, 3), device=x.device).shape, xp.empty_like(x, dtype=xp.bool).dtype",
    "xp.finfo(x.dtype).eps * x, xp.iinfo(i.dtype).max - i, xp.pi * x, x[xp.newaxis]",
    # What the namespace makes is traced, so it can be indexed by traced arrays and written to.
    "a = xp.zeros(4); a[1:] = c[1:]; a += c; a[k], xp.asarray([1, 2, 3, 4])[k], xp.arange(4)[k]",
]


@pytest.mark.parametrize("source", SOURCES)
def test_function(source, rng):
    names, given = parameters(source), arguments(rng)
    function = function_of(f"xp = {names[0]}.__array_namespace__(); {source}", names)
    check(function, *map(given.get, names), compare=assert_nearly)


def test_what_the_standard_has_and_numpy_lacks():
    @cinn.jit
    def function(x):
        xp = x.__array_namespace__()
        return xp.sort(x, descending=True), xp.argsort(x, descending=True), xp.iinfo(x).bits

    values, positions, bits = function(np.array([1, 3, 1, 3], "int16"))
    assert_same(values, np.array([3, 3, 1, 1], "int16"))
    assert_same(positions, np.array([1, 3, 0, 2]))
    assert bits == 16


def test_an_unknown_version_is_refused():
    with pytest.raises(ValueError, match="1999"):
        cinn.jit(lambda x: x.__array_namespace__(api_version="1999.12"))(np.ones(1))
