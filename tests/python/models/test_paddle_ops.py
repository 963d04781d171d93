"""Paddle's ops against Paddle: their values, their errors, and each of their attributes."""

from collections import defaultdict

import numpy as np
import pytest

import cinn
from support.model_cases import as_function, cases
from support.paddle_programs import assert_agrees, cinn_runs, new_program, paddle, paddle_runs

from cinn.paddle._ops.table import BOOKKEEPING, TABLE  # isort: skip
from cinn.paddle._tracing import _name_of, _with_those_inside  # isort: skip

pytestmark = pytest.mark.filterwarnings("ignore:Tensor do not have")

REFUSED = [
    "F.dropout(x)",
    "C.unique(k, False, True, False, [], P.int64, False)[0]",
    "C.set_value(x, [0], [4], k[:1] + 1, [0], [], [], [1], [2.0])",
    "F.batch_norm(x, v, v, v, v, training=True)",
    "x.put_along_axis(j, 2.0, 1, 'add', include_self=False)",
    "C.set_value(x, [0], [1], [1], [0], [], [1], [1], [2.0])",
    "C.set_value_with_tensor(x, v, [0], [1], [1], [0], [], [1])",
    "C.rnn(g[0], [g[0]], [x], None, m.cast('uint8'), 0.5, False, 8, 8, 1, 'GRU', 0, False)[0]",
]
WRONG = [
    "F.one_hot(k * 0 + 3, 3)",
    "F.one_hot(k - 5, 5)",
    "F.embedding(k + 6, v[:, None])",
    "P.index_sample(x, j - 6)",
    "x.index_select(k + 5)",
    "x.gather_nd(j - 12)",
    "x.gather(k + 5)",
    "F.cross_entropy(x, j[:, 0] - 6)",
    "x.clip(2, 1)",
    "P.bincount(k - 5)",
    "x.clip(y.max(), y.min())",
    "F.pad(g, [8, 0, 0, 0], 'reflect')",
    "P.static.nn.cond(k.max() < 9, lambda: F.one_hot(k + 5, 5), lambda: F.one_hot(k, 5))",
]


def arguments(rng):
    shapes = {"x": (5, 6), "y": (5, 6), "v": (6,), "g": (5, 4, 7, 8), "w": (4, 4, 3, 3)}
    return {name: rng.standard_normal(shape, "float32") for name, shape in shapes.items()} | {
        "i": rng.integers(-9, 10, (5, 6)),
        "m": rng.random((5, 6)) < 0.5,
        "k": rng.integers(0, 5, 7),
        "j": rng.integers(0, 6, (5, 2)),
    }


def program_of(source, rng, is_free=False):
    """Gives also the feed and the values to fetch."""
    modules = {"P": paddle, "F": paddle.nn.functional, "C": paddle._C_ops, "np": np}
    function, names = as_function(source, "xyvgwimkj", **modules)
    feed = {name: array for name, array in arguments(rng).items() if name in names}
    with new_program() as (program, _):
        inputs = []
        for name in names:
            first, *rest = feed[name].shape
            shape = [-1 if is_free and first == 5 else first, *rest]
            inputs.append(paddle.static.data(name, shape, feed[name].dtype.name))
        results = function(*inputs)
    return program, feed, list(results) if isinstance(results, tuple) else [results]


@pytest.mark.parametrize("is_free", [False, True])
@pytest.mark.parametrize("source", cases("paddle"))
def test_ops_agree_with_paddle(rng, source, is_free):
    case = program_of(source, rng, is_free)
    for ours, theirs in zip(cinn_runs(*case), paddle_runs(*case), strict=True):
        assert_agrees(ours, theirs)


@pytest.mark.parametrize("source", REFUSED)
def test_an_attribute_with_a_value_that_is_refused(rng, source):
    with pytest.raises(NotImplementedError, match="not supported"):
        cinn_runs(*program_of(source, rng))


def test_each_attribute_of_each_op_varies_among_the_cases_or_has_no_effect(rng):
    """Paddle gives an op all its attributes. One that cinn overlooked would fail some case."""
    names, values = set(), defaultdict(set)
    for source in (*cases("paddle"), *REFUSED):
        program = program_of(source, rng)[0]
        for op in _with_those_inside(program.global_block().ops):
            if entry := TABLE.get(_name_of(op)):
                names.add(_name_of(op))
                for key in op.attrs().keys() - BOOKKEEPING - entry.ignored.keys():
                    values[entry, key].add(str(op.attrs()[key]))
    # Only Paddle's passes make builtin.slice.
    assert set(TABLE) - names == {"builtin.slice"}
    constant = {key for key, seen in values.items() if len(seen) == 1}
    untried = [f"{name}.{key}" for name in TABLE for entry, key in constant if entry is TABLE[name]]
    assert not untried, " ".join(untried)


def test_an_unknown_attribute_is_refused(rng):
    program, feed, (y,) = program_of("x.exp()", rng)
    y.get_defining_op().set_int_attr("base", 2)
    with pytest.raises(NotImplementedError, match=r"pd_op\.exp with the attribute 'base'"):
        cinn_runs(program, feed, [y])


@pytest.mark.parametrize("source", WRONG)
def test_a_value_for_which_paddle_raises(rng, source):
    case = program_of(source, rng, is_free=True)
    with pytest.raises((ValueError, IndexError)) as theirs:
        paddle_runs(*case)
    with pytest.raises(theirs.type) as ours:
        cinn_runs(*case)
    assert isinstance(ours.value, cinn.Error)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("i // (i * 0)", "division by zero"),
        ("i % (i * 0)", "division by zero"),
        ("F.embedding(k - 5, x)", "embedding: expected indices"),
    ],
)
def test_a_value_for_which_paddle_has_no_usual_error(rng, source, message):
    """Its executor raises a class of its own for the first two, and reads astray for the last."""
    with pytest.raises(ValueError, match=message):
        cinn_runs(*program_of(source, rng))
