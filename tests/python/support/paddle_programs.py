"""Paddle's static programs, and their results from Paddle and from cinn."""

import contextlib

import numpy as np
import pytest

import cinn
from support.compare import assert_within

paddle = pytest.importorskip("paddle")


@contextlib.contextmanager
def new_program():
    with paddle.pir_utils.IrGuard():
        main, startup = paddle.static.Program(), paddle.static.Program()
        with (
            paddle.static.program_guard(main, startup),
            paddle.static.scope_guard(paddle.static.Scope()),
        ):
            yield main, startup


def paddle_runs(program, feed, fetched):
    with paddle.pir_utils.IrGuard():
        return paddle.static.Executor(paddle.CPUPlace()).run(program, feed, fetched)


def cinn_runs(program, feed, fetched):
    return cinn.compile(*cinn.paddle.from_program(program, fetched))(feed)


def assert_agrees(got, want):
    assert got.dtype == want.dtype
    assert_within(got, want, 1e-4 * np.nanmax(np.abs(want.astype("float64")), initial=0))
