"""What cannot be traced is refused with the user's line and a remedy. So is a mistake."""

import numpy as np
import pytest

import cinn
from support.numpy_cases import arguments, cases, parameters
from support.numpy_code import function_of, plainly

TABLE = np.arange(9.0)


def catches_the_refusal(x):
    try:
        return x.strides
    except TypeError:
        return 0.0


def writes_to_what_may_be_a_view(x):
    square = x[:, None] * x
    flat = square.T.reshape(-1)
    flat += 1
    return square + 0


# The function, a part of its line, and what the message says.
REFUSED = [
    (lambda x: {v for v in x if v > 0}, "if v > 0", "np.where"),
    (lambda x: {x[0]: 1}, "{x[0]: 1}", "if statements"),
    (lambda x: setattr(x, "shape", (1, 3)), "setattr", r"x.reshape\(shape\)"),
    (lambda x: setattr(x, "dtype", "int64"), "setattr", r"x.view\(dtype\)"),
    (catches_the_refusal, "x.strides", "ndarray.strides"),
    (lambda x: x.strides, "strides", "ndarray.strides"),
    (lambda x: np.pad(x, 1, "mean"), "np.pad", "the mode 'mean'"),
    (lambda x: np.gradient(x, edge_order=2), "np.gradient", "edge_order"),
    (lambda x: x.astype(np.longdouble), "longdouble", "float128"),
    (lambda x: x.astype(np.longdouble), "astype", "a float of 16, 32 or 64 bits"),
    (lambda x: x + np.ma.array(TABLE[:3]), "np.ma", "MaskedArray"),
    (writes_to_what_may_be_a_view, "flat += 1", r"\.copy\(\)"),
]


@pytest.mark.parametrize(("function", "line", "message"), REFUSED)
def test_refusal(function, line, message):
    with pytest.raises(cinn.Error, match=message) as caught:
        cinn.jit(function)(np.ones(3))
    assert isinstance(caught.value, TypeError)
    assert isinstance(caught.value, NotImplementedError)
    place, source, _remedy = str(caught.value).split("\n")
    assert f"{__file__}:" in place
    assert line in source
    assert np.array_equal(TABLE, np.arange(9))


@pytest.mark.parametrize(
    "source",
    ["tuple(x)", "x.squeeze()"],
)
def test_a_dynamic_length_is_not_known_while_tracing(source):
    with pytest.raises(cinn.Error, match=r"dynamic length(?s:.*)dynamic="):
        cinn.jit(function_of(source, "x"), dynamic={"x": {0: "n"}})(np.ones(3))


def test_dynamic_lengths_that_turn_out_to_differ():
    jitted = cinn.jit(lambda x, y: x + y, dynamic={"x": {0: "n"}, "y": {0: "m"}})
    assert jitted(np.ones(3), np.ones(3)).tolist() == [2, 2, 2]
    with pytest.raises(ValueError, match="length"):
        jitted(np.ones(3), np.ones(4))


@pytest.mark.parametrize("source", cases("wrong"))
def test_what_numpy_refuses_raises_the_same_built_in(source, rng):
    names, given = parameters(source), arguments(rng)
    function = function_of(source, names)
    built_ins = (IndexError, OverflowError, TypeError, ValueError)
    with pytest.raises(built_ins) as numpys:
        plainly(function, *map(given.get, names))
    with pytest.raises(cinn.Error) as ours:
        cinn.jit(function)(*map(given.get, names))
    assert all(isinstance(ours.value, kind) for kind in built_ins if isinstance(numpys.value, kind))


@pytest.mark.parametrize("function", [np.convolve, np.correlate])
@pytest.mark.parametrize("mode", ["same", "valid"])
@pytest.mark.parametrize("dynamic", ["a", "v"])
def test_a_mode_that_depends_on_which_operand_is_longer_needs_both_lengths(function, mode, dynamic):
    jitted = cinn.jit(lambda a, v: function(a, v, mode), dynamic={dynamic: {0: "n"}})
    with pytest.raises(cinn.Error, match=f"mode '{mode}'"):
        jitted(np.arange(4.0), np.arange(2.0))
