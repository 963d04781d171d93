"""The op behind recurrent layers, against a plain loop."""

import numpy as np
import pytest

import cinn
from cinn.frontend import NetBuilder
from support.compare import assert_same
from support.programs import run

pytestmark = pytest.mark.usefixtures("target")


def body(last=lambda b, a, c: b.identity(a)):
    """From (a, c), an element x and a fixed k, to (a * k + x - c, a)."""
    b = NetBuilder()
    a, c, x, k = (b.create_input("int32", ["n"], name) for name in "acxk")
    b.subtract(b.add(b.multiply(a, k), x), c)
    last(b, a, c)
    return str(b.build())


def recurrence(**attributes):
    return lambda b, *xs: b._append("recurrence", xs, **{"body": body(), "states": 2} | attributes)


@pytest.mark.parametrize(("steps", "reverse"), [(0, False), (1, True), (9, False), (9, True)])
def test_each_step_sees_the_states_before_it(rng, steps, reverse):
    a, c, k = rng.integers(-3, 4, (3, 5), "int32")
    x = rng.integers(-9, 9, (steps, 5), "int32")
    got, want = run(recurrence(reverse=reverse), a, c, x, k), np.zeros((2, steps, 5), "int32")
    for t in range(steps)[:: -1 if reverse else 1]:
        want[:, t] = a, c = a * k + x[t] - c, a
    assert_same(np.stack(got), want)


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"states": 0}, "expected a state and a sequence or more"),
        ({"sequences": 3}, "expected a state and a sequence or more"),
        ({"sequences": 2}, "does not fit"),
        ({"body": ""}, "expected a body of 4 inputs"),
        ({"body": body(lambda b, a, c: b.cast(a, "int64"))}, "each state's next value"),
    ],
)
def test_a_body_that_does_not_fit(attributes, message):
    row = np.ones(5, "int32")
    with pytest.raises(cinn.Error, match=message):
        run(recurrence(**attributes), row, row, row[None], row)
