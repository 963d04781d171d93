"""Sizes that depend on data: when nothing is compacted, and masks in loops and branches."""

import numpy as np
import pytest

import cinn
from cinn._trace import regions
from support.numpy_cases import AXES, arguments, parameters
from support.numpy_code import assert_nearly, check, function_of

DENSE = [
    "x[x > 0] = x[x > 0] * 2; x",
    "x[m] += np.sin(y[m]); x",
    "a = x.copy(); a[c > 0] -= a[c > 0].mean(0); a",
    "t[:, m] = np.where(y[m] > 0, t[:, m], 0); t",
    "x[m].sum(), x[m].mean(), x[m].var(), x[m].min(), (x[m] > 1).any(), x[m].size * y",
    "a = x[c > 0]; (a[:, 0] * a[:, 1]).sum(), np.linalg.norm(a, axis=1).max(initial=0)",
    "w = x + 1j * y; w[m] = w[m] ** 2 + 1j; w.real, w[m].mean().imag, abs(w[m]).max()",
    "np.ones_like(x[m]).sum(), x.ravel()[np.flatnonzero(m)].sum(), np.extract(m, x).sum()",
]


def ops_of(jitted, *given):
    return {op for kernel in jitted.explain(*given).kernels for op in kernel.ops}


@pytest.mark.parametrize("is_dynamic", [False, True])
@pytest.mark.parametrize("source", DENSE)
def test_nothing_is_compacted(source, is_dynamic, rng):
    names = parameters(source)
    function, given = function_of(source, names), list(map(arguments(rng, 9, 7).get, names))
    jitted = cinn.jit(function, dynamic={name: AXES[name] for name in names if is_dynamic})
    check(function, *given, compare=assert_nearly, jitted=jitted)
    assert not ops_of(jitted, *given) & {"scan", "scatter"}


def test_what_the_mask_leaves_out_has_no_effect():
    def function(x, index, table):
        inside = (index >= 0) & (index < 3)
        x[inside] = table[index[inside]] / x[inside]
        return x[np.isfinite(x)].sum(), np.bincount(index[inside], x[inside])

    check(function, np.array([1, np.nan, 4, np.inf]), np.array([0, 99, 2, -99]), np.arange(3.0))


def test_what_the_mask_keeps_is_still_checked():
    with pytest.raises(IndexError):
        cinn.jit(lambda i, table: table[i[i > 0]].sum())(np.array([-9, 3]), np.ones(3))
    with pytest.raises(ValueError, match="elements"):
        cinn.jit(lambda x: x[x > 1].max())(np.ones(3))


def test_a_mask_that_has_changed_is_another(rng):
    def function(x, m):
        before = x[m]
        m[0] = ~m[0]
        x[x > 0] -= 1
        return before, x[m], x[x > 0], before.sum(), x[x > -0.5].sum()

    check(function, rng.standard_normal(9), rng.random(9) < 0.5, compare=assert_nearly)


def test_values_by_another_mask_must_be_one_or_as_many():
    def function(x, y):
        x[x > 0] = y[y > 0]

    jitted, x = cinn.jit(function), np.array([1.0, 0, 1, 1])
    for y in [5, 6, 7, 0], [0, 0, 7, 0]:
        check(function, x, np.array(y, float), jitted=jitted)
    with pytest.raises(ValueError, match="as many"):
        jitted(x, np.array([5.0, 6, 0, 0]))


def test_a_mask_of_a_region_ends_with_it(rng):
    def function(x):
        def step(i, carried):
            y = carried[0].copy()
            y[y > 0] -= np.median(x[x > 0])
            return [y]

        regions.rehearse(3, step, [x])
        (y,) = regions.for_loop(3, step, [x])
        (z,) = regions.cond(x[0] > 0, lambda: [x[x > 0]], lambda: [-x[x > 0]])
        return y, z, x[x > 0]

    x = rng.standard_normal(20)
    y = x.copy()
    for _ in range(3):
        y[y > 0] -= np.median(x[x > 0])
    for got, want in zip(
        cinn.jit(function)(x), (y, np.sign(x[0]) * x[x > 0], x[x > 0]), strict=True
    ):
        assert_nearly(got, want)


@pytest.mark.parametrize("dtype", ["int8", "int64", "uint64"])
def test_integers_are_counted_or_sorted_by_their_range(dtype, rng):
    def function(x):
        return np.unique(x, True, True, True), np.unique(x)

    jitted, ends = cinn.jit(function, dynamic={"x": {0: "n"}}), np.iinfo(dtype)
    for low, high in (ends.min, ends.max), (ends.min, ends.min + 9), (ends.max - 9, ends.max):
        for count in 0, 1, 500:
            check(function, rng.integers(low, high, count, dtype, endpoint=True), jitted=jitted)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_sample_on_an_edge_is_in_numpys_bin(dtype):
    def function(x, top):
        return np.histogram(x, 49), np.histogram(x, 30, (0.1, top)), np.histogram(x, 30, (0.1, 0.7))

    edges = np.concatenate([np.linspace(0.1, 0.7, 31), np.linspace(0, 1, 50)]).astype(dtype)
    check(function, np.concatenate([edges, np.nextafter(edges, 0.5)]), 0.7)
