"""Dynamic axes, and the warning for a function that keeps compiling."""

import warnings

import numpy as np
import pytest

import cinn
from support.jitting import assert_same, check, counted, raises


def ramp(*shape):
    return np.arange(np.prod(shape), dtype="float32").reshape(shape)


@pytest.mark.parametrize("first", [0, 1, 5])
def test_one_trace_serves_every_size(first):
    f = counted(lambda x, w: (x * w, x.sum(0)), dynamic={"x": {0: "batch"}})
    for size in (first, 0, 1, 2, 37):
        check(f, ramp(size, 3), ramp(3))
        check(f, w=ramp(3), x=ramp(size, 3))
    assert len(f.traces) == 1
    check(f, ramp(2, 4), ramp(4))
    assert len(f.traces) == 2


def test_negative_axes_apply_to_every_array_of_a_tree():
    f = counted(lambda tree: tree[0] * tree[1]["b"] * tree[2], dynamic={"tree": {-1: "n"}})
    for n in (3, 1, 20):
        check(f, (ramp(2, n), {"b": ramp(n), "c": None}, 0.5))
    assert len(f.traces) == 1


def test_variadic_parameters_can_be_dynamic():
    dynamic = {"rest": {0: "n"}, "more": {0: "n"}, "z": {1: "n"}}
    f = counted(lambda *rest, **more: sum(rest) + more["y"] + more["z"], dynamic=dynamic)
    for n in (2, 3):
        check(f, ramp(n), ramp(n), y=ramp(n), z=ramp(4, n))
    assert len(f.traces) == 1


def test_a_dynamic_argument_changes_in_place():
    f = counted(lambda x: x.__imul__(2), dynamic={"x": {0: "n"}})
    for n in (3, 0, 1, 40):
        x = ramp(n)
        f(x)
        assert_same(x, ramp(n) * 2)
    assert len(f.traces) == 1


def test_one_name_has_one_size():
    f = cinn.jit(lambda x, y: x + y, dynamic={"x": {0: "n"}, "y": {0: "n"}})
    for size in (4, 1):
        with raises(ValueError, rf'"y" must be float32\[n\], got float32\[{size}\], where n = 3'):
            f(ramp(3), ramp(size))


@pytest.mark.parametrize(
    ("dynamic", "kind", "words"),
    [
        ({"y": {0: "n"}}, ValueError, r"\['x', 'k'\], got 'y'"),
        ({"k": {0: "n"}}, ValueError, "both static and dynamic"),
        ({"x": {2: "n"}}, ValueError, r"x has the shape \(2, 3\), and so no axis 2"),
        ({"x": {-3: "n"}}, IndexError, "no axis -3"),
        ({"x": {1: "n", -1: "m"}}, ValueError, "two names"),
        ({"x": {0: "3"}}, ValueError, "a name such as"),
        ({"x": {"0": "n"}}, TypeError, "names of axes by parameter"),
        ({"x": [0]}, TypeError, "names of axes by parameter"),
        (True, TypeError, "names of axes by parameter"),
    ],
)
def test_bad_dynamic_axes_are_refused(dynamic, kind, words):
    with raises(kind, words):
        cinn.jit(lambda x, k: x, dynamic=dynamic, static_argnames="k")(ramp(2, 3), 1)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda i: ramp(2, i), r'value has had 8 shapes.* dynamic=\{"value": \{1: "n1"\}\}'),
        (lambda i: {"w": ramp(i)}, r"""value\['w'\] has had 8 shapes.*\{"value": \{0: """),
        (str, "value is static and has had 8 values"),
        (lambda i: [1.0] * i, "value has had 8 lengths"),
        (lambda i: i, "value has had 8 values, and decides a shape"),
    ],
)
def test_a_function_that_keeps_compiling_warns_once(make, words):
    f = cinn.jit(lambda x, value: np.ones(value) if isinstance(value, int) else x)
    with pytest.warns(UserWarning, match=words) as caught:
        for i in range(20):
            f(ramp(3), make(i))
    assert [warning.filename for warning in caught] == [__file__]


def test_a_few_variants_and_objects_that_stay_do_not_warn():
    f = cinn.jit(lambda x, flag, layer: x)
    layers = [lambda: None for _ in range(10)]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for i, layer in enumerate(layers):
            assert_same(f(ramp(i % 3), i % 2, layer), ramp(i % 3))


def test_lengths_that_broadcast_are_checked_even_if_only_the_shape_is_read():
    ones = cinn.jit(lambda x, y: np.ones_like(x + y), dynamic={"x": {0: "n"}, "y": {0: "m"}})
    assert ones(np.zeros(3), np.zeros(3)).tolist() == [1, 1, 1]
    with pytest.raises(ValueError, match="expected length"):
        ones(np.zeros(1), np.zeros(3))
