"""Loops, lists and shapes from data as TorchScript exports them, against eager PyTorch."""

import numpy as np
import pytest

import cinn
from support.compare import assert_close

torch = pytest.importorskip("torch")
pytest.importorskip("onnx")
pytestmark = pytest.mark.filterwarnings("ignore")  # The exporter's.


def expanded(x, n):
    return x[:1].expand(int(n), -1) + 1


def expanded_in_a_loop(x, n):
    y = x[:1]
    for i in range(int(n)):
        y = torch.cat([y, x[:1].expand(int(n) + i, -1)])
    return y


def written_through_a_mask(x, n):
    y = x.clone()
    y[x > 0] = y[x > 0] * n
    return y[y < 1][: int(n)]


def each_row_repeated(x, n):
    return torch.repeat_interleave(x, (x[:, 0] > 0).long() + n, dim=0)


def sums_of_parts(x, n):
    return torch.cat([part.sum(1, keepdim=True) for part in x.split(int(n), 1)], 1)


def decoded(x, n):
    tokens = x[:1]
    while tokens.size(0) < int(n) * 3:
        tokens = torch.cat([tokens, torch.softmax(tokens[-1:] @ tokens.T, -1) @ tokens + 1])
    return tokens


def appended_under_a_condition(x, n):
    rows = [x[:1] * n]
    for i in range(x.size(0)):
        if bool(x[i].sum() > 0):
            rows.append(x[: i + 1] + rows[-1][0])
    return torch.cat(rows), rows


def running_states(x, n):
    states, state = [], x[0] * n
    for row in x.unbind(0):
        state = torch.tanh(state + row)
        states.append(state)
    return torch.stack(states, 1), states


FUNCTIONS = [
    expanded,
    expanded_in_a_loop,
    written_through_a_mask,
    each_row_repeated,
    sums_of_parts,
    decoded,
    appended_under_a_condition,
    running_states,
]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_one_compile_serves_every_call(rng, tmp_path, function):
    path, example = tmp_path / "model.onnx", (torch.ones(3, 4), torch.tensor(2))
    names = {"input_names": ["x", "n"], "dynamic_axes": {"x": {0: "rows"}}}
    torch.onnx.export(torch.jit.script(function), example, path, dynamo=False, **names)
    session, executables = cinn.onnx.InferenceSession(path), set()
    leaves = torch.utils._pytree.tree_leaves
    for rows, n in (3, 2), (1, 1), (40, 3):
        feed = {"x": rng.standard_normal((rows, 4), "float32"), "n": np.array(n)}
        want = function(torch.tensor(feed["x"]).double(), torch.tensor(n))
        for ours, theirs in zip(leaves(session.run(None, feed)), leaves(want), strict=True):
            assert_close(ours, theirs.numpy())
        executables.add(session.compile(feed))
    assert len(executables) == 1
