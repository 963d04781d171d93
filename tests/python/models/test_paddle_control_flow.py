"""Python's loops, branches and lists as `paddle.jit.save` writes them, against eager Paddle."""

import numpy as np
import pytest

import cinn
from support.paddle_programs import assert_agrees, paddle

pytestmark = pytest.mark.filterwarnings("ignore")  # Those of Paddle's converter.


def counted(x, n):
    for i in range(n):
        x = x * 1.5 + i
    return x


def over_rows(x, n):
    state = paddle.zeros([4]) + n.astype("float32")
    for row in x:
        state = state / 2 + row
    return state


def with_a_break(x, n):
    for _ in range(n + 5):
        if x.abs().sum() > 100:
            break
        x = x * 2 + 1
    return x


def growing(x, n):
    while x.shape[0] < 7 * n:
        x = paddle.concat([x, x * 2])
    return x


def writing_rows(x, n):
    y = paddle.zeros_like(x)
    for i in range(n):
        y[i] = x[i] * 2
    return y


def writing_in_a_branch(x, n):
    y = x * 2
    if n > 2:
        y[0] = 5
    return y


def with_branches_of_two_shapes(x, n):
    if n > 2:
        return x[:1]
    return x * 2


def stacking_a_list(x, n):
    states = []
    for _ in range(n):
        x = x + 1
        states.append(x)
    return paddle.stack(states)


def reading_a_list_back(x, n):
    parts = [x]
    for _ in range(n):
        if parts[-1].sum() > -2:
            parts.append(parts[-1][:1] - 1)
    return paddle.concat(parts)


def masking(x, n):
    y = x * 2
    y[y > 1] = 0
    return paddle.concat([y[y < 0], x[x[:, 0] > 0].flatten(), paddle.full([n], 7.0)])


FUNCTIONS = [
    counted,
    over_rows,
    with_a_break,
    growing,
    writing_rows,
    writing_in_a_branch,
    with_branches_of_two_shapes,
    stacking_a_list,
    reading_a_list_back,
    masking,
]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_one_executable_serves_every_call(rng, tmp_path, function):
    spec = paddle.static.InputSpec
    inputs = [spec([None, 4], "float32", "x"), spec([], "int64", "n")]
    paddle.jit.save(
        paddle.jit.to_static(function, inputs, full_graph=True), str(tmp_path / "model")
    )
    executable = cinn.paddle.load(tmp_path / "model")
    for rows, count in (3, 2), (9, 5), (1, 1):
        x, n = rng.standard_normal((rows, 4), "float32"), np.array(count)
        want = function(paddle.to_tensor(x), paddle.to_tensor(n))
        assert_agrees(executable(x, n)[0], want.numpy())
